package probe

import (
	"encoding/binary"
	"syscall"
	"time"
	"unsafe"

	"rpclab/internal/base/maybe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// tcpCounts are a network namespace's since it was made.
type tcpCounts struct {
	accepted float64
	// traceless are connections that ended and left no TIME_WAIT: by a reset, as HAProxy's do, or for want of room.
	traceless float64
}

func readTCPCounts(pid int) tcpCounts {
	proc, _ := procfs.NewProc(pid) // without it both reads fail, and give zeros
	snmp, _ := proc.Snmp()
	netstat, _ := proc.Netstat()
	return tcpCounts{
		accepted:  maybe.OrZero(snmp.PassiveOpens),
		traceless: maybe.OrZero(snmp.EstabResets) + maybe.OrZero(netstat.TCPTimeWaitOverflow),
	}
}

// diagRequest is a netlink header and inet_diag_req_v2, from sock_diag(7). Ports and addresses are big-endian.
type diagRequest struct {
	Header                          unix.NlMsghdr
	Family, Protocol, Extensions, _ uint8
	States                          uint32
	LocalPort, RemotePort           [2]byte
	Local, Remote                   [16]byte
	Interface                       uint32
	Cookie                          uint64
}

// The size of inet_diag_msg, and the attribute after it that holds tcp_info.
const (
	diagMessageSize = 72
	diagInfo        = 2
)

// quietFor returns for how long a connection in this process's namespace has carried no data, or is closed.
// It is 0 where the kernel does not say.
func quietFor(s socket) time.Duration {
	if s.inode == 0 {
		return s.closedAgo
	}
	attributes := askDiag(s)
	for len(attributes) >= unix.SizeofRtAttr {
		size := int(binary.NativeEndian.Uint16(attributes))
		if size < unix.SizeofRtAttr || size > len(attributes) {
			break
		}
		if binary.NativeEndian.Uint16(attributes[2:]) == diagInfo {
			var info unix.TCPInfo
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&info)), unix.SizeofTCPInfo), attributes[unix.SizeofRtAttr:size])
			return time.Duration(min(info.Last_data_sent, info.Last_data_recv)) * time.Millisecond
		}
		attributes = attributes[min((size+3)&^3, len(attributes)):]
	}
	return 0
}

// askDiag returns the attributes that the kernel gives for a connection. It needs no privilege.
func askDiag(s socket) []byte {
	request := diagRequest{
		Family:     unix.AF_INET6,
		Protocol:   unix.IPPROTO_TCP,
		Extensions: 1 << (diagInfo - 1),
		States:     ^uint32(0),
		Cookie:     ^uint64(0),
	}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if s.local.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(request.LocalPort[:], s.local.Port())
	binary.BigEndian.PutUint16(request.RemotePort[:], s.remote.Port())
	copy(request.Local[:], s.local.Addr().AsSlice())
	copy(request.Remote[:], s.remote.Addr().AsSlice())
	encoded, _ := binary.Append(nil, binary.NativeEndian, request) // its size is fixed

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, encoded); err != nil {
		return nil
	}
	answer := make([]byte, 2048)
	n, _ := unix.Read(fd, answer) // the kernel has answered within the write
	messages, _ := syscall.ParseNetlinkMessage(answer[:max(n, 0)])
	if len(messages) == 0 || messages[0].Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(messages[0].Data) < diagMessageSize {
		return nil
	}
	return messages[0].Data[diagMessageSize:]
}
