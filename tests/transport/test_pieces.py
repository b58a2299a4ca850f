import random

from league.transport.pieces import PIECE_BYTES, cut, joined


def test_frames_of_any_length_come_back_whole_from_small_pieces():
    lengths = [0, 1, PIECE_BYTES - 1, PIECE_BYTES, 0, PIECE_BYTES + 1, 3 * PIECE_BYTES]
    frames = [random.Random(length).randbytes(length) for length in lengths]
    pieces = [bytes(each) for each in cut(frames)]
    assert (joined(pieces), max(map(len, pieces))) == (frames, PIECE_BYTES)
    assert joined(pieces[:-1]) == frames[:-1]
