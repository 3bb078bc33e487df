//go:build amd64 || arm64

package kernel

import (
	"encoding/binary"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// The programs keep a record on each of the server's sockets, with these fields.
const (
	openedAt    = 0  // 8 bytes of ns; 0 if it opened before the start
	countedUpTo = 8  // 4 bytes: the socket's retransmissions that have been dealt with
	hasClosed   = 12 // 4 bytes
	recordSize  = 16
)

// A listener is built on the stack, as a key.
const (
	listenerSlot = amountSlot - 24
	portSlot     = listenerSlot + 4
	familySlot   = listenerSlot + 6
	addressSlot  = listenerSlot + 8
)

// lifetimeBits is how many leading bits of a lifetime are kept, as in a result's histograms.
const lifetimeBits = 7

// traceTCP follows the sockets that the listeners accept. Their events mostly come in interrupts,
// where the running task says nothing of whose they are.
func (t *Tracer) traceTCP(found []listener, l layout) error {
	listeners, err := t.newMap(&ebpf.MapSpec{
		Name: "rpclab_ports", Type: ebpf.Hash, KeySize: uint32(binary.Size(listener{})), ValueSize: 1, MaxEntries: uint32(len(found)),
	})
	if err != nil {
		return err
	}
	for _, each := range found {
		if err := listeners.Put(each, uint8(1)); err != nil {
			return unfit(err)
		}
	}
	records, err := t.newStorage("rpclab_sockets", ebpf.SkStorage, recordSize)
	if err != nil {
		return err
	}
	ours := ifAccepted(listeners, records, l)
	// The kernel skips a program for an event that interrupts that same program. A second copy sees
	// the event, and the record keeps the two from counting anything twice.
	for range 2 {
		if err := t.attach("inet_sock_set_state", onStateChange(t.counters, ours, l)); err != nil {
			return err
		}
		if err := t.attach("tcp_retransmit_skb", onRetransmit(t.counters, ours, l)); err != nil {
			return err
		}
	}
	return nil
}

// ifAccepted ends a program unless its first argument is a TCP socket at a listener's address. It
// wants the arguments in R6, and leaves the socket in R7 and its record in R8.
func ifAccepted(listeners, records *ebpf.Map, l layout) asm.Instructions {
	noAddress := join(
		asm.Mov.Imm(asm.R1, 0),
		asm.StoreMem(asm.RFP, addressSlot, asm.R1, asm.DWord),
		asm.StoreMem(asm.RFP, addressSlot+8, asm.R1, asm.DWord),
	)
	field := func(slot, offset int16, size asm.Size) asm.Instructions {
		return join(asm.LoadMem(asm.R1, asm.R7, offset, size), asm.StoreMem(asm.RFP, slot, asm.R1, size))
	}
	var address6 asm.Instructions
	for i := int16(0); i < 16 && l.address6 != 0; i += 4 {
		address6 = append(address6, field(addressSlot+i, l.address6+i, asm.Word)...)
	}
	return join(
		asm.LoadMem(asm.R1, asm.R6, 0, asm.DWord),
		asm.FnSkcToTcpSock.Call(), // nil for SCTP, and for the socket that MPTCP puts over its TCP ones
		asm.JEq.Imm(asm.R0, 0, done),
		asm.Mov.Reg(asm.R7, asm.R0),

		asm.LoadMem(asm.R1, asm.R7, l.net, asm.DWord),
		asm.LoadMem(asm.R1, asm.R1, l.netID, asm.Word),
		asm.StoreMem(asm.RFP, listenerSlot, asm.R1, asm.Word),
		field(portSlot, l.port, asm.Half),
		field(familySlot, l.family, asm.Half),
		noAddress,
		lookup(listeners, listenerSlot),
		asm.JNE.Imm(asm.R0, 0, "accepted"),

		field(addressSlot, l.address4, asm.Word),
		asm.LoadMem(asm.R1, asm.R7, l.family, asm.Half),
		asm.JEq.Imm(asm.R1, unix.AF_INET, "addressed"),
		address6,
		label("addressed"),
		lookup(listeners, listenerSlot),
		asm.JEq.Imm(asm.R0, 0, done),

		label("accepted"),
		asm.LoadMem(asm.R2, asm.R6, 0, asm.DWord),
		storage(asm.FnSkStorageGet, records, create),
		asm.JEq.Imm(asm.R0, 0, noRoom),
		asm.Mov.Reg(asm.R8, asm.R0),
	)
}

// onStateChange has as its arguments the socket, its old state and its new one.
func onStateChange(counters *ebpf.Map, ifOurs asm.Instructions, l layout) asm.Instructions {
	return join(
		asm.Mov.Reg(asm.R6, asm.R1),
		asm.LoadMem(asm.R9, asm.R6, 8, asm.DWord),
		asm.LoadMem(asm.R2, asm.R6, 16, asm.DWord),
		asm.JEq.Imm32(asm.R2, unix.BPF_TCP_CLOSE, "ending"),
		asm.JEq.Imm32(asm.R9, unix.BPF_TCP_SYN_RECV, "of note"),
		asm.Ja.Label(done),
		label("ending"), // but from these states it never was a connection
		asm.JEq.Imm32(asm.R9, unix.BPF_TCP_SYN_RECV, done),
		asm.JEq.Imm32(asm.R9, unix.BPF_TCP_SYN_SENT, done),
		asm.JEq.Imm32(asm.R9, unix.BPF_TCP_LISTEN, done),
		asm.JEq.Imm32(asm.R9, unix.BPF_TCP_CLOSE, done),
		label("of note"),
		ifOurs,
		asm.JNE.Imm32(asm.R9, unix.BPF_TCP_SYN_RECV, "closing"),

		asm.LoadMem(asm.R1, asm.R8, openedAt, asm.DWord),
		asm.JNE.Imm(asm.R1, 0, done),
		asm.FnKtimeGetNs.Call(),
		asm.StoreMem(asm.R8, openedAt, asm.R0, asm.DWord),
		countOne(counters, opened),
		asm.LoadMem(asm.R3, asm.R8, countedUpTo, asm.Word),
		asm.Ja.Label("catching up"), // with those of its handshake

		label("closing"),
		asm.LoadMem(asm.R1, asm.R8, hasClosed, asm.Word),
		asm.JNE.Imm(asm.R1, 0, done),
		asm.StoreImm(asm.R8, hasClosed, 1, asm.Word),
		countOne(counters, closed),
		asm.LoadMem(asm.R9, asm.R8, openedAt, asm.DWord),
		asm.JEq.Imm(asm.R9, 0, "older"),
		asm.FnKtimeGetNs.Call(),
		asm.Sub.Reg(asm.R0, asm.R9),
		lifetimeBucket(),
		asm.Mov.Imm(asm.R2, 1),
		count(counters, lived),
		asm.LoadMem(asm.R3, asm.R8, countedUpTo, asm.Word),
		asm.Ja.Label("catching up"),

		label("older"),
		asm.LoadMem(asm.R3, asm.R8, countedUpTo, asm.Word),
		asm.JEq.Imm(asm.R3, 0, done),
		// At its end too, as the socket's tally can hold a retransmission that no event has told of.
		label("catching up"),
		countRetransmits(counters, l),
	)
}

// onRetransmit has the socket as its first argument.
func onRetransmit(counters *ebpf.Map, ifOurs asm.Instructions, l layout) asm.Instructions {
	return join(
		asm.Mov.Reg(asm.R6, asm.R1),
		ifOurs,
		asm.LoadMem(asm.R3, asm.R8, countedUpTo, asm.Word),
		asm.JNE.Imm(asm.R3, 0, "known"),
		asm.LoadMem(asm.R1, asm.R8, openedAt, asm.DWord),
		asm.JNE.Imm(asm.R1, 0, "known"),
		// It is older than the tracer, so of all its retransmissions only this one is surely new.
		asm.LoadMem(asm.R3, asm.R7, l.retransmits, asm.Word),
		asm.JEq.Imm(asm.R3, 0, done),
		asm.Sub.Imm(asm.R3, 1),
		label("known"),
		countRetransmits(counters, l),
	)
}

// countRetransmits counts the rise since R3 of the socket's own tally. That is of segments, as in
// TCP_INFO, while one event may stand for many.
func countRetransmits(counters *ebpf.Map, l layout) asm.Instructions {
	return join(
		asm.LoadMem(asm.R2, asm.R7, l.retransmits, asm.Word),
		asm.JLE.Reg(asm.R2, asm.R3, done),
		asm.StoreMem(asm.R8, countedUpTo, asm.R2, asm.Word),
		asm.Sub.Reg(asm.R2, asm.R3),
		asm.Mov.Imm(asm.R1, 0),
		count(counters, retransmitted),
	)
}

// lifetimeBucket turns the ns in R0 into a bucket in R1: their leading bits, and above those the
// number of bits that were dropped.
func lifetimeBucket() asm.Instructions {
	all := join(asm.Mov.Imm(asm.R1, 0))
	for step := int32(32); step > 0; step /= 2 {
		next := fmt.Sprint("shifted ", step)
		all = join(all,
			asm.Mov.Reg(asm.R2, asm.R0),
			asm.RSh.Imm(asm.R2, step),
			asm.JLT.Imm(asm.R2, 1<<(lifetimeBits-1), next),
			asm.Mov.Reg(asm.R0, asm.R2),
			asm.Add.Imm(asm.R1, step<<lifetimeBits),
			label(next),
		)
	}
	return join(all, asm.Or.Reg(asm.R1, asm.R0))
}
