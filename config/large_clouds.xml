<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS profile for publishers of clouds. The default shared-memory segment is smaller than one cloud, so
     messages overwrite each other before they are read. Two of these fit in a container's default 64 MB.
     It adds no network transport, so limits on discovery stay in force. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>25165824</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
