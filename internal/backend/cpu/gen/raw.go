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

func indexOf(r Op) byte { return byte(r.(Physical).PhysicalIndex()) }

// dotPairs is VDPBF16PS on 512 bits.
func dotPairs(a, b, sum Op) {
	rm := indexOf(a)
	v := indexOf(b)
	r := indexOf(sum)
	high := r>>3&1<<7 | rm>>4<<6 | rm>>3&1<<5 | r>>4<<4
	raw(fmt.Sprintf("vdpbf16ps zmm%d,zmm%d,zmm%d", r, v, rm),
		0x62, high^0xf2, ^v&15<<3|4|prefixF3, 0x48^v>>4<<3, 0x52, 0xc0|r&7<<3|rm&7)
}

// amx emits an AMX instruction, all of which have a VEX prefix. It can address only the first eight general registers.
func amx(text string, prefix, opcode, third byte, operands ...byte) {
	raw(text, append([]byte{0xc4, 0xe2, ^third&15<<3 | prefix, opcode}, operands...)...)
}

func loadTileConfig(from Register) {
	amx(fmt.Sprintf("ldtilecfg [%s]", intelName(from)), noPrefix, 0x49, 0, indexOf(from))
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
	sib := indexOf(m.Index)<<3 | indexOf(m.Base)
	amx(fmt.Sprintf(format, t, address), prefix, 0x4b, 0, 0x84|t<<3, sib, byte(m.Disp), byte(m.Disp>>8), 0, 0)
}

func intelName(r Register) string {
	return []string{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"}[indexOf(r)]
}
