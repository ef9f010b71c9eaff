"""Messages in, messages out: what the node and the command line share."""
