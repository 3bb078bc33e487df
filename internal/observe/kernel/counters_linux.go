//go:build amd64 || arm64

package kernel

import (
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// kind is what a counter counts.
type kind int32

const (
	lost     kind = iota // events for which the kernel had no room
	called               // system calls, by number
	called32             // those of a 32-bit program, whose numbers mean other calls
	opened
	closed
	retransmitted
	lived // closed connections, by the bucket of their lifetime
)

// key names a counter. Counters only rise, and a window is the difference of two readings.
type key struct {
	kind   kind
	detail int32
}

// MarshalBinary lays a key out as the programs do.
func (k key) MarshalBinary() ([]byte, error) {
	return native.AppendUint32(native.AppendUint32(nil, uint32(k.kind)), uint32(k.detail)), nil
}

type counts map[key]int64

func counterSpec() *ebpf.MapSpec {
	// There are under 500 system calls, and under 2,500 buckets from a microsecond to a day.
	return &ebpf.MapSpec{Name: "rpclab_counts", Type: ebpf.PerCPUHash, KeySize: 8, ValueSize: 8, MaxEntries: 4096}
}

func readCounts(counters *ebpf.Map) (counts, error) {
	all := counts{}
	var k [2]int32
	var perCPU []int64
	entries := counters.Iterate()
	for entries.Next(&k, &perCPU) {
		for _, n := range perCPU {
			all[key{kind(k[0]), k[1]}] += n
		}
	}
	if err := entries.Err(); err != nil {
		return nil, fmt.Errorf("cannot read the kernel's counts: %w", err)
	}
	return all, nil
}

// Every program keeps these at the top of its stack, and may use what lies below.
const (
	keySlot    = -8
	zeroSlot   = -16
	amountSlot = -24
)

// Every program ends with these labels.
const (
	done   = "done"
	noRoom = "no room"
)

// label marks a place to jump to. It keeps every register.
func label(name string) asm.Instruction {
	return asm.Mov.Reg(asm.R6, asm.R6).WithSymbol(name)
}

// lookup leaves in R0 the value, or nil, for the key at a place on the stack.
func lookup(m *ebpf.Map, slot int32) asm.Instructions {
	return asm.Instructions{
		asm.LoadMapPtr(asm.R1, m.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, slot),
		asm.FnMapLookupElem.Call(),
	}
}

// count adds R2 to the counter of a kind whose detail is in R1. A program may count each kind once.
func count(counters *ebpf.Map, k kind) asm.Instructions {
	found := fmt.Sprint("counter ", k)
	return join(
		asm.StoreImm(asm.RFP, keySlot, int64(k), asm.Word),
		asm.StoreMem(asm.RFP, keySlot+4, asm.R1, asm.Word),
		asm.StoreMem(asm.RFP, amountSlot, asm.R2, asm.DWord),
		lookup(counters, keySlot),
		asm.JNE.Imm(asm.R0, 0, found),

		// If another core makes the counter first, the second lookup finds that one.
		asm.Mov.Imm(asm.R1, 0),
		asm.StoreMem(asm.RFP, zeroSlot, asm.R1, asm.DWord),
		asm.LoadMapPtr(asm.R1, counters.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, keySlot),
		asm.Mov.Reg(asm.R3, asm.RFP),
		asm.Add.Imm(asm.R3, zeroSlot),
		asm.Mov.Imm(asm.R4, int32(ebpf.UpdateNoExist)),
		asm.FnMapUpdateElem.Call(),
		lookup(counters, keySlot),
		asm.JEq.Imm(asm.R0, 0, noRoom),

		label(found),
		asm.LoadMem(asm.R1, asm.RFP, amountSlot, asm.DWord),
		asm.StoreXAdd(asm.R0, asm.R1, asm.DWord), // atomic, as an interrupt may count on this core too
	)
}

// countOne adds 1 to the counter of a kind that has no detail.
func countOne(counters *ebpf.Map, k kind) asm.Instructions {
	return join(asm.Mov.Imm(asm.R1, 0), asm.Mov.Imm(asm.R2, 1), count(counters, k))
}

func ending(counters *ebpf.Map) asm.Instructions {
	return join(
		asm.Ja.Label(done),
		label(noRoom),
		asm.StoreImm(asm.RFP, keySlot, int64(lost), asm.Word),
		asm.StoreImm(asm.RFP, keySlot+4, 0, asm.Word),
		lookup(counters, keySlot),
		asm.JEq.Imm(asm.R0, 0, done),
		asm.Mov.Imm(asm.R1, 1),
		asm.StoreXAdd(asm.R0, asm.R1, asm.DWord),
		label(done),
		asm.Mov.Imm(asm.R0, 0),
		asm.Return(),
	)
}

// join strings together single instructions and runs of them.
func join(parts ...any) (all asm.Instructions) {
	for _, part := range parts {
		if one, ok := part.(asm.Instruction); ok {
			all = append(all, one)
		} else {
			all = append(all, part.(asm.Instructions)...)
		}
	}
	return all
}
