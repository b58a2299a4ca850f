"""Messages between processes: ZeroMQ, with a msgpack header and raw array frames."""
