package netloop

// Written returns what Sent will be once the kernel has taken all that has been written so far.
// Under TLS it is a little less, as the latest bytes have yet to be sealed.
func (s *Socket) Written() int64 { return s.Sent + int64(len(s.backlog)+len(s.out)) }

// Transmitted returns how many of the bytes sent have left this machine, which TCP allows only
// while the server has room for them. It costs a system call. Without TCPInfo it is Sent.
func (s *Socket) Transmitted() int64 {
	info, _ := s.TCPInfo()
	return s.Sent - int64(info.Unsent)
}
