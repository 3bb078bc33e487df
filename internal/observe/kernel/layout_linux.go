//go:build amd64 || arm64

package kernel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/cilium/ebpf/btf"
)

var native = binary.NativeEndian

// layout is where the running kernel keeps the fields that the programs read, in bytes.
type layout struct {
	leader, mode int16 // in task_struct
	mode32       int32 // the bit of mode that marks a 32-bit system call

	family, port, address4, address6, net, retransmits int16 // in tcp_sock
	netID                                              int16 // in net
}

func readLayout() (l layout, _ error) {
	types, err := btf.LoadKernelSpec()
	if err != nil {
		return l, err
	}
	var errs []error
	at := func(path string) int16 {
		offset, err := offsetOf(types, path)
		errs = append(errs, err)
		return offset
	}
	l.leader = at("task_struct.group_leader")
	if runtime.GOARCH == "amd64" {
		l.mode, l.mode32 = at("task_struct.thread_info.status"), 2 // TS_COMPAT
	} else {
		l.mode, l.mode32 = at("task_struct.thread_info.flags"), 1<<22 // TIF_32BIT
	}
	const inet = "tcp_sock.inet_conn.icsk_inet."
	const common = inet + "sk.__sk_common."
	l.family = at(common + "skc_family")
	l.address4 = at(common + "skc_rcv_saddr")
	l.port = at(inet + "inet_sport") // skc_num is cleared before a close is traced
	l.net = at(common + "skc_net.net")
	l.netID = at("net.ns.inum")
	l.retransmits = at("tcp_sock.total_retrans")
	l.address6, _ = offsetOf(types, common+"skc_v6_rcv_saddr") // 0 in a kernel without IPv6
	return l, errors.Join(errs...)
}

// offsetOf finds a field by a path such as "net.ns.inum".
func offsetOf(types *btf.Spec, path string) (int16, error) {
	names := strings.Split(path, ".")
	// A kernel may describe a structure more than once.
	candidates, _ := types.AnyTypesByName(names[0])
	for _, candidate := range candidates {
		if offset, ok := follow(candidate, names[1:]); ok && offset <= math.MaxInt16 {
			return int16(offset), nil
		}
	}
	return 0, fmt.Errorf("it has no field %s", path)
}

func follow(in btf.Type, names []string) (offset uint32, ok bool) {
	if len(names) == 0 {
		return 0, true
	}
	var members []btf.Member
	switch composite := btf.UnderlyingType(in).(type) {
	case *btf.Struct:
		members = composite.Members
	case *btf.Union:
		members = composite.Members
	}
	for _, m := range members {
		switch m.Name {
		case names[0]:
			offset, ok = follow(m.Type, names[1:])
		case "":
			offset, ok = follow(m.Type, names)
		}
		if ok {
			return m.Offset.Bytes() + offset, true
		}
	}
	return 0, false
}
