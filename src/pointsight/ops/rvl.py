"""RVL, the lossless depth code of Wilson's "Fast Lossless Depth Image Compression" (2017)."""

from numba import njit

from pointsight.geometry.arrays import Ints


@njit(cache=True, nogil=True)
def decode_rvl(words: Ints, pixels: Ints) -> bool:
    """Fills `pixels` (uint16 zeros) from `words` (uint32), and says whether the code covered exactly that many.

    The code is a count of zeros, a count of values, each value's zigzag difference from the last, and so on. A number
    is in nibbles of three bits, lowest first, whose fourth bit says that another follows.
    """
    at, values_left, zeros_next, value = 0, 0, True, 0
    number, shift = 0, 0
    for word in words:
        for place in range(28, -4, -4):
            nibble = (int(word) >> place) & 15
            number |= (nibble & 7) << shift
            if nibble & 8:
                shift = min(shift + 3, 33)
                continue
            if values_left:
                value += (number >> 1) ^ -(number & 1)
                pixels[at] = value
                at, values_left = at + 1, values_left - 1
            elif number > len(pixels) - at:
                return False
            elif zeros_next:
                at, zeros_next = at + number, False
            else:
                values_left, zeros_next = number, True
            if at == len(pixels):
                return True
            number, shift = 0, 0
    return False
