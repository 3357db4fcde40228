#include "hunt/export/script.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view python_script = R"py(
${heading}

[hangs] import faulthandler
import sys
[has_files] from pathlib import Path

[!torch|own_kernel|has_files] import numpy as np
[torch] import torch
[each preambles]
${text}
[end]
[has_files]
[has_files] HERE = Path(__file__).parent
[torch on_cuda]
[torch on_cuda] torch.set_default_device("cuda")
[hangs]
[hangs] faulthandler.dump_traceback_later(${seconds_until_hung}, exit=True)
[each functions]


[objection] ${objection}
${text}
[end]
[if own_kernel torch]


def load(tensor):
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64, copy=True).cpu().numpy()


def store(tensor, values):
    values = torch.tensor(values if tensor.is_complex() else values.real)
    if not tensor.is_complex() and not tensor.is_floating_point():
        values = values.round().clamp(torch.iinfo(tensor.dtype).min, torch.iinfo(tensor.dtype).max)
    tensor.copy_(values)

[end]
[if own_kernel !torch]


[bf16] BFLOAT16 = np.uint16  # NumPy has none, so these are its bits.
[c32] COMPLEX32 = np.dtype([("real", np.float16), ("imag", np.float16)])
[bf16|c32]
[bf16|c32]
def load(tensor):
[bf16]     if tensor.dtype == BFLOAT16:
[bf16]         return (tensor.astype(np.uint32) << 16).view(np.float32).astype(float)
[c32]     if tensor.dtype == COMPLEX32:
[c32]         return tensor["real"] + 1j * tensor["imag"].astype(float)
    return tensor.astype(np.result_type(tensor, float))


def store(tensor, values):
    values = values if np.iscomplexobj(load(tensor)) else values.real
[bf16]     if tensor.dtype == BFLOAT16:
[bf16]         bits = values.astype(np.float32).view(np.uint32)
[bf16]         values = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
[c32]     if tensor.dtype == COMPLEX32:
[c32]         values = np.rec.fromarrays([values.real, values.imag], dtype=COMPLEX32)
[integers]     if tensor.dtype in (np.int8, np.uint8, np.int32):
[integers]         values = np.clip(np.rint(values.astype(float)), np.iinfo(tensor.dtype).min, np.iinfo(tensor.dtype).max)
    tensor[...] = values

[end]
[if placed]

# The tensors lie in here as they did when the fault was seen: from a 256-byte boundary on, amid NaN.
memory = ${module}.zeros(${words} + 128, dtype=${module}.int16)
[torch] memory = memory[-memory.data_ptr() % 256 // 2 :][:${words}]
[!torch] memory = memory[-memory.ctypes.data % 256 // 2 :][:${words}]
[end]
[each earlier_calls]

# An earlier call, which the fault needs.
${setup}
${call}
[end]

[repeats] for attempt in range(${tries}):
[repeats]     ${attempt}
[!repeats] ${attempt}
print("right"))py";

constexpr std::string_view python_array = R"py(
[!torch file] np.load(HERE / "${file}")
[!torch !file flat] np.array([${list}], dtype=${saved_type})
[!torch !file !flat] np.array([${list}], dtype=${saved_type}).reshape(${extents})
[torch file] torch.tensor(np.load(HERE / "${file}"), dtype=${type})
[torch !file flat] torch.tensor([${list}], dtype=${type})
[torch !file !flat] torch.tensor([${list}], dtype=${type}).reshape(${extents}))py";

/// PyTorch will not write one address twice.
constexpr std::string_view python_setup = R"py(
[placed] memory[:] = ${output_guard}
[each tensors]
[!placed values] ${name} = ${values}
[!placed !values] ${name} = torch.empty(${shape}, dtype=${type})
[about_memory is_output !in_place] memory[${words_before_output}:${last_output_word}] = ${output_poison}  # Another NaN, so that a copy of the others' shows.
[placed torch] ${name} = memory.view(${type})[${element}:].as_strided(${shape}, ${strides})
[placed torch values distinct] ${name}[${distinct}] = ${values}[${distinct}]
[placed torch values !distinct] ${name}[...] = ${values}
[placed !torch] ${name} = np.ndarray(${shape}, ${type}, memory, offset=${byte}, strides=${byte_strides})
[placed !torch values widened] store(${name}, ${values})
[placed !torch values !widened] ${name}[...] = ${values}
[end])py";

constexpr std::string_view python_attempt = R"py(
${setup}
[if watches_memory]
memory_before = memory.${copy}()
[uses_output in_place] ${first}_before = ${first}.${copy}()
[uses_output] ${out}_before = ${out}.${copy}()
[end]

${call}

[torch own_kernel] got = ${out}.to(${wanted_type}, copy=True)
[torch !own_kernel] got = result.to(${wanted_type})
[!torch own_kernel] got = load(${out})
[!torch !own_kernel] got = result
[if watches_memory]
[uses_output in_place] ${first}${detach}[...] = ${first}_before
[uses_output] ${out}${detach}[...] = ${out}_before
if (memory != memory_before).any():
    sys.exit("WRONG: an input, or memory outside the output, was changed")
[end]
want = ${want}
allowed = ${allowed}
[!own_kernel] assert got.shape == want.shape, got.shape
wrong = ~(abs(got - want) <= allowed)
[nan_where_wanted] wrong &= ${module}.isfinite(want) | ${module}.isfinite(got)  # Any NaN or infinity will do for another.
[nan_anywhere] wrong &= ${module}.isfinite(got)  # This algorithm may spread a NaN or infinity.
[nan_in_transform] # A NaN may spread over its own transform, but must not vanish.
[nan_in_transform] wrong = wrong & (allowed < float("inf")) | ~${module}.isfinite(want) & ${module}.isfinite(got).all()
if wrong.any():
    sys.exit(f"WRONG at {${module}.argwhere(wrong)[0].tolist()}\nwant {want}\ngot  {got}")
[if rms]
[!least] rms = (abs(got - want) ** 2).mean() ** 0.5
[least] rms = ((abs(got - want) - ${share} * abs(want) - ${least}).clip(0) ** 2).mean() ** 0.5
if rms > ${rms}:
    sys.exit(f"WRONG: the rms error is {rms}")
[end]
[if nondeterministic]
if attempt == 0:
    first_got = got
if (got != first_got).any():
    sys.exit("WRONG: two runs on the same inputs differ")
[end])py";

/// The script defines, in capitals, the types that NumPy lacks.
std::string numpy_type(DType dtype) {
  std::string name(row_of(dtype).numpy_name);
  if (row_of(dtype).numpy_type == dtype) return "np." + name;
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

std::string torch_type(DType dtype) { return fmt::format("torch.{}", row_of(dtype).numpy_name); }

ScriptFormat python_format(std::string (*type_name)(DType), FamilyExport::Framework FamilyExport::*framework,
                           Json facts) {
  return {python_spelling,
          type_name,
          &FamilyExport::python_loop,
          framework,
          "#",
          "python3 {}",
          python_array,
          python_setup,
          python_attempt,
          python_script,
          std::move(facts)};
}

}  // namespace

ScriptFormat numpy_format() {
  return python_format(numpy_type, &FamilyExport::numpy,
                       {{"torch", false}, {"module", "np"}, {"copy", "copy"}, {"detach", ""}});
}

ScriptFormat torch_format() {
  return python_format(torch_type, &FamilyExport::torch,
                       {{"torch", true}, {"module", "torch"}, {"copy", "clone"}, {"detach", ".detach()"}});
}

}  // namespace kerncheck
