"""Turns a preprocessed kernel file into C++ for the host, from stdin to stdout.

Inline PTX becomes equivalent C++, dynamic shared memory becomes a pointer, and each kernel is exported with its
signature.
"""

import re
import sys

# The C++ for each PTX instruction, by the first pattern that matches. {0}, {1} and so on are its operands, and {T} its
# type. Instructions that match none, such as the tensor cores', fault when they are reached.
TRANSLATIONS = {
    r"mov\.\w+ .*%(globaltimer|clock64|clock)$": "{0} = clock64()",
    r"mov\.\w+ .*%smid": "{0} = emulator::sm()",
    r"mov\.\w+ .*%nsmid": "{0} = emulator::sms()",
    r"mov\.\w+ .*%laneid": "{0} = emulator::lane()",
    r"ld\S*\.(acquire|relaxed|volatile|cv)\b": "emulator::poll(); {load}",
    r"ld\.(?!shared)": "{load}",
    r"st\.(?!shared|async)": "{store}",
    r"red\S*\.add\.": "atomicAdd(({T}*)({0}), {1})",
    r"atom\S*\.add\.": "{0} = atomicAdd(({T}*)({1}), {2})",
    r"atom\S*\.exch\.": "{0} = atomicExch(({T}*)({1}), {2})",
    r"atom\S*\.cas\.": "{0} = atomicCAS(({T}*)({1}), {2}, {3})",
    r"(fence|membar)\.": "__threadfence()",
    r"(bar|barrier)\.sync\S* .*,": "emulator::barrier({0}, {1}, false)",
    r"prefetch\.": "",
}
TYPES = {"f32": "float", "f64": "double"} | {f"{k}{n}": f"uint{n}_t" for k in "bus" for n in (8, 16, 32, 64)}

STRING = r'"(?:[^"\\]|\\.)*"'
ASM = re.compile(rf'\b(?:asm|__asm__)\s*(?:volatile|__volatile__)?\s*\(((?:\s*{STRING})+)((?:{STRING}|[^;"])*)\)\s*;')
KERNEL = re.compile(r"EMULATED_KERNEL\s+void\s+(?:__launch_bounds__\((.*?)\)\s+)?(\w+)\s*\(")
DYNAMIC_SHARED = re.compile(r"extern thread_local (?:__attribute__\(\(.*?\)\)\)|alignas\(\d+\))?([^;]*?)(\w+)\[\];")


def translate_instruction(instruction: str, bound: list[str]) -> str:
    """Returns the C++ for one PTX instruction. `bound` has the C++ expressions for %0, %1 and so on."""
    opcode, _, rest = instruction.partition(" ")
    listed = re.findall(r"[^\s,{}\[\]]+", re.sub(r"\s*\+\s*", "+", rest))
    in_bytes = [f"(uintptr_t){each}" if "+" in each else each for each in listed]
    operands = [re.sub(r"%(\d+)", lambda m: bound[int(m[1])], each) for each in in_bytes]
    cpp_type = TYPES.get(opcode.rpartition(".")[2])
    vector = re.search(r"\.v(\d)\.", opcode)
    count = int(vector[1]) if vector else 1
    load = ""
    store = ""
    if len(operands) > count:
        load = f"auto* at_ = emulator::aligned<{cpp_type}, {count}>({operands[count]});"
        store = f"auto* at_ = emulator::aligned<{cpp_type}, {count}>({operands[0]});"
        for i in range(count):
            load += f"{operands[i]} = emulator::bits<std::remove_reference_t<decltype({operands[i]})>>(at_[{i}]);"
            store += f"at_[{i}] = emulator::bits<{cpp_type}>({operands[i + 1]});"
    for pattern, text in TRANSLATIONS.items():
        if re.match(pattern, instruction):
            return "{" + text.format(*operands, T=cpp_type, load=load, store=store) + ";}"
    return f'emulator::fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "translate.py cannot translate {opcode}");'


def translate_asm(asm: re.Match[str]) -> str:
    """Returns the C++ for one asm statement, on as many lines, so that the compiler's line numbers stay right."""
    text = "".join(piece[1:-1] for piece in re.findall(STRING, asm[1]))
    text = re.sub(r"\\[nt]", " ", text).replace("%%", "%")
    constraints = re.sub(r':\s*"memory"\s*$', "", asm[2])
    bound = [operand.strip(" \n,:") for operand in re.split(STRING, constraints)[1:]]
    statements = "".join(translate_instruction(each.strip(), bound) for each in text.split(";") if each.strip())
    return "{" + statements.replace("\n", " ") + "}" + "\n" * asm[0].count("\n")


def translate(source: str) -> str:
    # The kernel file begins after intrinsics.h, which is included from the command line and is left as it is.
    start = source.rindex('"<command-line>"')
    header, source = source[:start], source[start:]
    # Remove the line markers around expansions of system headers' macros.
    source = re.sub(r'\n# \d+ "[^"]*" 3 4\n(.*)\n# \d+ "[^"]*"\n', r" \1 ", source)
    source = ASM.sub(translate_asm, source)
    source = DYNAMIC_SHARED.sub(r"auto* const \2 = static_cast<\1*>(emulator::dynamic_shared());", source)
    exports = "".join(
        f'extern "C" [[gnu::visibility("default")]] const emulator::Kernel kernel_{name} = '
        f'emulator::describe<{name}>({name}, "{name}", {bounds or 1024});\n'
        for bounds, name in KERNEL.findall(source)
    )
    return header + KERNEL.sub(lambda m: f"void {m[2]}(" + "\n" * m[0].count("\n"), source) + exports


if __name__ == "__main__":
    sys.stdout.write(translate(sys.stdin.read()))
