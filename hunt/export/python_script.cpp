#include <algorithm>

#include "backends/worker/arena.hpp"
#include "hunt/export/npy.hpp"
#include "hunt/export/python_calls.hpp"
#include "hunt/export/writers.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

// By dtype.
constexpr auto numpy_types = name_list("np.float16", "BFLOAT16", "np.float32", "np.float64", "COMPLEX32",
                                       "np.complex64", "np.complex128", "np.int8", "np.uint8", "np.int32");
constexpr auto torch_types =
    name_list("torch.float16", "torch.bfloat16", "torch.float32", "torch.float64", "torch.complex32", "torch.complex64",
              "torch.complex128", "torch.int8", "torch.uint8", "torch.int32");

constexpr std::string_view torch_conversions = R"py(def load(tensor):
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64, copy=True).cpu().numpy()


def store(tensor, values):
    values = torch.tensor(values if tensor.is_complex() else values.real)
    if not tensor.is_complex() and not tensor.is_floating_point():
        values = values.round().clamp(torch.iinfo(tensor.dtype).min, torch.iinfo(tensor.dtype).max)
    tensor.copy_(values))py";

std::string numpy_conversions(const std::set<DType>& dtypes) {
  std::string types;
  std::string load = "def load(tensor):\n";
  std::string store =
      "def store(tensor, values):\n    values = values if np.iscomplexobj(load(tensor)) else values.real\n";
  if (dtypes.contains(DType::bf16)) {
    types += "BFLOAT16 = np.uint16  # NumPy has none, so these are its bits.\n";
    load +=
        "    if tensor.dtype == BFLOAT16:\n        return (tensor.astype(np.uint32) << "
        "16).view(np.float32).astype(float)\n";
    store +=
        "    if tensor.dtype == BFLOAT16:\n        bits = values.astype(np.float32).view(np.uint32)\n"
        "        values = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16\n";
  }
  if (dtypes.contains(DType::c32)) {
    types += "COMPLEX32 = np.dtype([(\"real\", np.float16), (\"imag\", np.float16)])\n";
    load +=
        "    if tensor.dtype == COMPLEX32:\n        return tensor[\"real\"] + 1j * tensor[\"imag\"].astype(float)\n";
    store +=
        "    if tensor.dtype == COMPLEX32:\n        values = np.rec.fromarrays([values.real, values.imag], "
        "dtype=COMPLEX32)\n";
  }
  if (std::ranges::any_of(dtypes, is_integer)) {
    store +=
        "    if tensor.dtype in (np.int8, np.uint8, np.int32):\n"
        "        values = np.clip(np.rint(values.astype(float)), np.iinfo(tensor.dtype).min, "
        "np.iinfo(tensor.dtype).max)\n";
  }
  return fmt::format("{}{}{}    return tensor.astype(np.result_type(tensor, float))\n\n\n{}    tensor[...] = values",
                     types, types.empty() ? "" : "\n\n", load, store);
}

class PythonWriter {
 public:
  PythonWriter(const Reproducer& reproducer, const ExportOrder& order, bool is_torch)
      : reproducer_(reproducer),
        order_(order),
        is_torch_(is_torch),
        module_(is_torch ? "torch" : "np"),
        own_kernel_(own_kernel_reason(reproducer, order,
                                      [&](const Case& problem) {
                                        return is_torch
                                                   ? torch_objection(problem, reproducer.finding.backend == "torch")
                                                   : numpy_objection(problem);
                                      })),
        places_(own_kernel_ || reproducer.needs_placement()),
        script_(order, "#", python_number) {}

  Export write() {
    script_.heading(reproducer_, "python3 " + order_.name);
    write_imports();
    if (own_kernel_) write_kernels();
    if (places_) write_memory();
    for (const KernelCall& call : reproducer_.earlier_calls) {
      script_.add("\n# An earlier call, which the fault needs.");
      write_tensors(call);
      script_.add(call_text(call.problem));
    }
    script_.add("");
    if (reproducer_.tries > 1) {
      script_.line("for attempt in range({}):", reproducer_.tries);
      script_.depth = 4;
    }
    write_tensors(reproducer_.call);
    write_last_call();
    write_comparison();
    script_.depth = 0;
    script_.add("print(\"right\")");
    return {script_.finish(), own_kernel_};
  }

 private:
  [[nodiscard]] std::string_view type_name(DType dtype) const {
    return (is_torch_ ? torch_types : numpy_types)[static_cast<size_t>(dtype)];
  }
  [[nodiscard]] std::string_view copy_method() const { return is_torch_ ? "clone" : "copy"; }

  void write_imports() {
    const bool hangs = reproducer_.finding.kind == FindingKind::timeout;
    const bool has_files = has_data_files(reproducer_);
    script_.line("\n{}import sys{}\n", hangs ? "import faulthandler\n" : "",
                 has_files ? "\nfrom pathlib import Path" : "");
    if (!is_torch_ || own_kernel_ || has_files) script_.add("import numpy as np");
    if (is_torch_) script_.add("import torch");
    const auto uses_functional = [&](const KernelCall* call) {
      return call_text(call->problem).find("F.") != std::string::npos;
    };
    if (std::ranges::any_of(reproducer_.calls(), uses_functional)) script_.add("import torch.nn.functional as F");
    if (has_files) script_.add("\nHERE = Path(__file__).parent");
    if (is_torch_ && std::ranges::count(reproducer_.finding.backend_env, "KERNCHECK_DEVICE=cuda") > 0)
      script_.add("\ntorch.set_default_device(\"cuda\")");
    if (hangs) script_.line("\nfaulthandler.dump_traceback_later({}, exit=True)", seconds_until_hung);
  }

  void write_kernels() {
    for (const Op op : ops_in(reproducer_)) {
      script_.add("\n");
      if (!own_kernel_->empty()) script_.comment(*own_kernel_ + ".");
      script_.add(python_kernel(op));
    }
    script_.line("\n\n{}\n", is_torch_ ? std::string(torch_conversions) : numpy_conversions(dtypes_in(reproducer_)));
  }

  void write_memory() {
    script_.add(
        "\n# The tensors lie in here as they did when the fault was seen: from a 256-byte boundary on, amid NaN.");
    const int64_t words = memory_bytes(reproducer_) / 2;
    script_.line("memory = {0}.zeros({1} + 128, dtype={0}.int16)", module_, words);
    script_.line("memory = memory[-memory.{} % 256 // 2 :][:{}]", is_torch_ ? "data_ptr()" : "ctypes.data", words);
  }

  std::string array_text(std::string_view name, const Values& values, const Dims& shape, DType dtype) {
    const Script::Data data = script_.data(name, values, shape, dtype);
    std::string loaded = fmt::format("np.load(HERE / \"{}\")", data.file);
    if (!data.file.empty() && !is_torch_) return loaded;
    if (!data.file.empty()) return fmt::format("torch.tensor({}, dtype={})", loaded, type_name(dtype));
    return fmt::format("{}([{}], dtype={}){}", is_torch_ ? "torch.tensor" : "np.array", data.list,
                       type_name(is_torch_ ? dtype : npy_dtype(dtype)),
                       shape.size() == 1 ? "" : fmt::format(".reshape({})", fmt::join(shape, ", ")));
  }

  void write_view(const Case& problem, Role role) {
    const DType dtype = dtype_of(problem, role);
    const int64_t first = ArenaLayout(problem).zones[role].first_element;
    const std::string shape = python_tuple(shape_of(problem, role));
    Dims strides = strides_of(problem, role);
    if (is_torch_) {
      script_.line("{} = memory.view({})[{}:].as_strided({}, {})", name_of(role), type_name(dtype),
                   first / size_of(dtype), shape, python_tuple(strides));
      return;
    }
    for (int64_t& stride : strides) stride *= size_of(dtype);
    script_.line("{} = np.ndarray({}, {}, memory, offset={}, strides={})", name_of(role), shape, type_name(dtype),
                 first, python_tuple(strides));
  }

  void write_values_into(const Case& problem, Role role, const std::string& values) {
    const DType dtype = dtype_of(problem, role);
    if (!is_torch_ && npy_dtype(dtype) != dtype) return script_.line("store({}, {})", name_of(role), values);
    const Dims strides = strides_of(problem, role);
    if (!is_torch_ || !is_broadcast(shape_of(problem, role), strides))
      return script_.line("{}[...] = {}", name_of(role), values);
    // PyTorch will not write one address twice.
    std::vector<std::string_view> index(strides.size());
    std::ranges::transform(strides, index.begin(), [](int64_t stride) { return stride == 0 ? ":1" : ":"; });
    script_.line("{0}[{1}] = {2}[{1}]", name_of(role), fmt::join(index, ", "), values);
  }

  void write_tensors(const KernelCall& call) {
    const Case& problem = call.problem;
    if (places_) script_.line("memory[:] = {:#x}", Arena::guard_word(problem, output_role(problem.op)));
    for (const Role role : roles_of(problem)) {
      const bool has_values = role != output_role(problem.op) || reads_old_output(problem);
      if (!has_values && !own_kernel_ && !(is_torch_ && torch_uses_autograd(problem))) continue;
      const Dims shape = shape_of(problem, role);
      const DType dtype = dtype_of(problem, role);
      const std::string values = has_values
                                     ? array_text(data_name(reproducer_, call, role), call.inputs[role], shape, dtype)
                                     : fmt::format("torch.empty({}, dtype={})", python_tuple(shape), type_name(dtype));
      if (!places_) {
        script_.line("{} = {}", name_of(role), values);
        continue;
      }
      if (role == output_role(problem.op) && reproducer_.is_about_memory() && !is_in_place(problem)) {
        const ArenaLayout::Zone zone = ArenaLayout(problem).zones[role];
        script_.line("memory[{}:{}] = {:#x}  # Another NaN, so that a copy of the others' shows.", zone.begin / 2,
                     zone.end / 2, Arena::output_poison_word);
      }
      write_view(problem, role);
      if (has_values) write_values_into(problem, role, values);
    }
  }

  [[nodiscard]] std::string call_text(const Case& problem) const {
    if (own_kernel_) return python_kernel_call(problem);
    return is_torch_ ? torch_call(problem) : numpy_call(problem);
  }

  void write_last_call() {
    const Case& problem = reproducer_.call.problem;
    const bool watches = own_kernel_ || reproducer_.is_about_memory();
    const bool writes_memory = own_kernel_ || (is_torch_ && torch_uses_autograd(problem));
    const std::vector<Role> written = watches && writes_memory ? written_roles(problem) : std::vector<Role>{};
    if (watches) script_.line("memory_before = memory.{}()", copy_method());
    for (const Role role : written) script_.line("{0}_before = {0}.{1}()", name_of(role), copy_method());
    script_.line("\n{}\n", call_text(problem));
    const std::string_view output = own_kernel_ ? name_of(output_role(problem.op)) : "result";
    if (is_torch_) {
      script_.line("got = {}.to({}{})", output, type_name(wanted_dtype(problem)), own_kernel_ ? ", copy=True" : "");
    } else {
      script_.line("got = {}", own_kernel_ ? fmt::format("load({})", output) : "result");
    }
    if (!watches) return;
    for (const Role role : written)
      script_.line("{0}{1}[...] = {0}_before", name_of(role), is_torch_ ? ".detach()" : "");
    script_.add(
        "if (memory != memory_before).any():\n"
        "    sys.exit(\"WRONG: an input, or memory outside the output, was changed\")");
  }

  void write_comparison() {
    const Case& problem = reproducer_.call.problem;
    const Expectation& expected = reproducer_.expectation;
    const Dims shape = shape_of(problem, output_role(problem.op));
    script_.line("want = {}", array_text("want", expected.want, shape, wanted_dtype(problem)));
    const Values allowed(expected.allowed.begin(), expected.allowed.end());
    script_.line("allowed = {}", expected.is_uniform() ? python_number(allowed.empty() ? 0.0 : allowed[0])
                                                       : array_text("allowed", allowed, shape, DType::f64));
    if (!own_kernel_) script_.add("assert got.shape == want.shape, got.shape");
    script_.add("wrong = ~(abs(got - want) <= allowed)");
    constexpr std::array<std::string_view, 4> non_finite_rules{
        "", "wrong &= $m.isfinite(want) | $m.isfinite(got)  # Any NaN or infinity will do for another.",
        "wrong &= $m.isfinite(got)  # This algorithm may spread a NaN or infinity.",
        "# A NaN may spread over its own transform, but must not vanish.\n"
        "wrong = wrong & (allowed < float(\"inf\")) | ~$m.isfinite(want) & $m.isfinite(got).all()"};
    if (expected.non_finite != NonFiniteRule::nowhere)
      script_.add(filled_in(non_finite_rules[static_cast<size_t>(expected.non_finite)], {{"m", std::string(module_)}}));
    script_.line(
        "if wrong.any():\n"
        "    sys.exit(f\"WRONG at {{{}.argwhere(wrong)[0].tolist()}}\\nwant {{want}}\\ngot  {{got}}\")",
        module_);
    if (expected.allowed_rms) {
      const std::string error = expected.granted_least == 0
                                    ? "abs(got - want)"
                                    : fmt::format("(abs(got - want) - {} * abs(want) - {}).clip(0)",
                                                  expected.granted_share, expected.granted_least);
      script_.line("rms = ({} ** 2).mean() ** 0.5\nif rms > {}:\n    sys.exit(f\"WRONG: the rms error is {{rms}}\")",
                   error, *expected.allowed_rms);
    }
    if (reproducer_.finding.kind == FindingKind::nondeterministic) {
      script_.add(
          "if attempt == 0:\n    first_got = got\n"
          "if (got != first_got).any():\n    sys.exit(\"WRONG: two runs on the same inputs differ\")");
    }
  }

  const Reproducer& reproducer_;
  const ExportOrder& order_;
  bool is_torch_;
  std::string_view module_;
  std::optional<std::string> own_kernel_;
  bool places_;
  Script script_;
};

}  // namespace

Export numpy_script(const Reproducer& reproducer, const ExportOrder& order) {
  return PythonWriter(reproducer, order, false).write();
}

Export torch_script(const Reproducer& reproducer, const ExportOrder& order) {
  return PythonWriter(reproducer, order, true).write();
}

}  // namespace kerncheck
