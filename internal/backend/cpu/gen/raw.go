//go:build generate

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// raw emits an instruction that Go's assembler lacks. code is its bytes, which name physical registers, and text is its disassembly by
// objdump -M intel.
func raw(text string, code ...byte) {
	opcode := ""
	for _, b := range code {
		opcode += fmt.Sprintf("BYTE $0x%02x; ", b)
	}
	Instruction(&ir.Instruction{Opcode: opcode + "// " + text})
}

// Mandatory prefixes, as VEX and EVEX number them.
const (
	noPrefix byte = 0
	prefixF3 byte = 2
	prefixF2 byte = 3
)

// registerNumber returns the number by which an instruction encodes a physical register.
func registerNumber(r Op) byte { return byte(r.(Physical).PhysicalIndex()) }

// dotPairs emits VDPBF16PS on 512 bits, which multiplies pairs of bf16 and adds them to f32 sums.
func dotPairs(a, b, sum Op) {
	const evex, opcode = 0x62, 0x52
	// The operands' names are those of their fields in the encoding. The EVEX prefix stores their high bits inverted.
	rm := registerNumber(a)
	v := registerNumber(b)
	r := registerNumber(sum)
	highBits := r>>3&1<<7 | rm>>4<<6 | rm>>3&1<<5 | r>>4<<4
	p0 := highBits ^ 0xf2 // with opcode map 0F38
	p1 := ^v&15<<3 | 4 | prefixF3
	p2 := 0x48 ^ v>>4<<3 // with a length of 512 bits
	modRM := 0xc0 | r&7<<3 | rm&7
	raw(fmt.Sprintf("vdpbf16ps zmm%d,zmm%d,zmm%d", r, v, rm), evex, p0, p1, p2, opcode, modRM)
}

// amx emits an AMX instruction, all of which have a VEX prefix. It can address only the first eight general registers.
func amx(text string, prefix, opcode, third byte, operands ...byte) {
	raw(text, append([]byte{0xc4, 0xe2, ^third&15<<3 | prefix, opcode}, operands...)...)
}

func loadTileConfig(from Register) {
	amx(fmt.Sprintf("ldtilecfg [%s]", intelName(from)), noPrefix, 0x49, 0, registerNumber(from))
}

func releaseTiles()   { amx("tilerelease", noPrefix, 0x49, 0, 0xc0) }
func zeroTile(t byte) { amx(fmt.Sprintf("tilezero tmm%d", t), prefixF2, 0x49, 0, 0xc0|t<<3) }

func multiplyTiles(a, b, sum byte) {
	amx(fmt.Sprintf("tdpbf16ps tmm%d,tmm%d,tmm%d", sum, a, b), prefixF3, 0x5c, b, 0xc0|sum<<3|a)
}

// loadTile and storeTile move a tile register. The index of the address is the bytes from one row to the next.
func loadTile(from Mem, t byte) { moveTile("tileloadd tmm%[1]d,%[2]s", prefixF2, t, from) }
func storeTile(t byte, to Mem)  { moveTile("tilestored %[2]s,tmm%[1]d", prefixF3, t, to) }

func moveTile(format string, prefix, t byte, m Mem) {
	address := fmt.Sprintf("[%s+%s*1+%#x]", intelName(m.Base), intelName(m.Index), m.Disp)
	sib := registerNumber(m.Index)<<3 | registerNumber(m.Base)
	amx(fmt.Sprintf(format, t, address), prefix, 0x4b, 0, 0x84|t<<3, sib, byte(m.Disp), byte(m.Disp>>8), 0, 0)
}

func intelName(r Register) string {
	return []string{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"}[registerNumber(r)]
}
