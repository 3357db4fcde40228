#include "backends/worker/arena.hpp"
#include "hunt/export/cpp_parts.hpp"
#include "hunt/export/npy.hpp"
#include "hunt/export/writers.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

constexpr NumberSpelling cpp_number{"NAN", "INFINITY", "Wide({}, {})", "Wide({}, {})"};

std::string braced(const Dims& values) { return fmt::format("{{{}}}", fmt::join(values, ", ")); }

std::string cpp_call(const Case& problem) {
  if (!is_conv(problem.op)) {
    const Fft& fft = problem.fft();
    const int64_t count = fft.norm == Norm::none ? 1 : transform_size(fft);
    return fmt::format("{}(/*shape=*/{}, /*axes=*/{}, /*forward=*/{}, /*divisor=*/{}, x, y);", name_of(problem.op),
                       braced(fft.shape), braced(fft.axes), fft.forward,
                       fft.norm == Norm::by_sqrt_n ? fmt::format("std::sqrt({}.0L)", count) : std::to_string(count));
  }
  const Conv& conv = problem.conv();
  return fmt::format(
      "const Conv conv{{/*stride=*/{}, /*dilation=*/{}, /*low_padding=*/{}, /*groups=*/{},\n"
      "                /*flips=*/{}, /*alpha=*/{}, /*beta=*/{}, Activation::{}}};\n{}(conv, x, w, y{});",
      braced(along_axes(conv, &ConvAxis::stride)), braced(along_axes(conv, &ConvAxis::dilation)),
      braced(along_axes(conv, &ConvAxis::low)), conv.groups, conv.mode == Mode::convolution, cpp_number(conv.alpha),
      cpp_number(conv.beta), name_of(conv.activation), name_of(problem.op), conv.bias ? ", bias" : "");
}

class CppWriter {
 public:
  CppWriter(const Reproducer& reproducer, const ExportOrder& order)
      : reproducer_(reproducer), order_(order), script_(order, "//", cpp_number) {}

  Export write() {
    script_.heading(reproducer_, fmt::format("c++ -std=c++17 -O2 {} && ./a.out", order_.name));
    const std::set<Op> ops = ops_in(reproducer_);
    script_.line("\n{}", cpp_prelude(dtypes_in(reproducer_), is_conv(*ops.begin())));
    for (const Op op : ops) script_.line("\n{}", cpp_kernel(op));
    script_.line("\n{}\n\nint main() {{", cpp_harness(memory_bytes(reproducer_), has_data_files(reproducer_)));
    script_.depth = 2;
    if (reproducer_.finding.kind == FindingKind::timeout)
      script_.line("alarm({});  // A hang ends by this signal.", seconds_until_hung);
    for (const KernelCall& call : reproducer_.earlier_calls) {
      open_block("{  // An earlier call, which the fault needs.");
      write_tensors(call);
      script_.add(cpp_call(call.problem));
      close_block();
    }
    if (reproducer_.finding.kind == FindingKind::nondeterministic) script_.add("Values first_got;");
    if (reproducer_.tries > 1)
      open_block(fmt::format("for (int attempt = 0; attempt < {}; ++attempt) {{", reproducer_.tries));
    write_tensors(reproducer_.call);
    write_last_call();
    write_comparison();
    if (reproducer_.tries > 1) close_block();
    script_.add("std::puts(\"right\");\nreturn 0;");
    close_block();
    return {script_.finish(), ""};
  }

 private:
  void open_block(std::string_view text) {
    script_.add(text);
    script_.depth += 2;
  }

  void close_block() {
    script_.depth -= 2;
    script_.add("}");
  }

  std::string values_text(std::string_view name, const Values& values, const Dims& shape, DType dtype) {
    const Script::Data data = script_.data(name, values, shape, dtype);
    // Bare braces round one or two numbers could also mean a count, or one complex number.
    if (data.file.empty())
      return fmt::format("Values{{{}}}", values.size() == 1 ? "Wide(" + data.list + ")" : data.list);
    return fmt::format("read_npy<{}>(\"{}\", {})", cpp_type(npy_dtype(dtype)), data.file, values.size());
  }

  void write_tensors(const KernelCall& call) {
    const Case& problem = call.problem;
    const ArenaLayout layout(problem);
    script_.line("poison(0, memory_size, {:#x});",
                 Arena::guard_word(problem, is_conv(problem.op) ? factor_roles(problem.op)[0] : Role::x));
    if (const ArenaLayout::Zone& zone = layout.zones[output_role(problem.op)]; !is_in_place(problem))
      script_.line("poison({}, {}, {:#x});", zone.begin, zone.end, Arena::guard_word(problem, output_role(problem.op)));
    for (const Role role : roles_of(problem)) {
      const Dims shape = shape_of(problem, role);
      const DType dtype = dtype_of(problem, role);
      const bool has_values = role != output_role(problem.op) || reads_old_output(problem);
      script_.line(
          "const auto {} = place<{}>({}, {}, {}{});", name_of(role), cpp_type(dtype), layout.zones[role].first_element,
          braced(shape), braced(strides_of(problem, role)),
          has_values ? ", " + values_text(data_name(reproducer_, call, role), call.inputs[role], shape, dtype) : "");
    }
  }

  void write_last_call() {
    const Case& problem = reproducer_.call.problem;
    script_.line("std::vector<unsigned char> snapshot(memory, memory + memory_size);\n\n{}\n", cpp_call(problem));
    if (is_in_place(problem)) script_.add("collect(x, snapshot);");
    script_.line("const Values got = collect({}, snapshot);", name_of(output_role(problem.op)));
    script_.add(
        "if (std::memcmp(snapshot.data(), memory, memory_size) != 0)\n"
        "  return wrong(\"an input, or memory outside the output, was changed\");");
  }

  void write_comparison() {
    const Case& problem = reproducer_.call.problem;
    const Expectation& expected = reproducer_.expectation;
    const Dims shape = shape_of(problem, output_role(problem.op));
    script_.line("const Values want = {};", values_text("want", expected.want, shape, wanted_dtype(problem)));
    const Values allowed(expected.allowed.begin(), expected.allowed.end());
    if (expected.is_uniform()) {
      script_.line("const Values allowed(want.size(), {});", cpp_number(allowed.empty() ? 0.0 : allowed[0]));
    } else {
      script_.line("const Values allowed = {};", values_text("allowed", allowed, shape, DType::f64));
    }
    if (expected.non_finite != NonFiniteRule::nowhere)
      script_.add("const auto is_finite = [](Wide value) { return std::isfinite(std::abs(value)); };");
    if (expected.non_finite == NonFiniteRule::in_its_transform)
      script_.add("if (std::all_of(got.begin(), got.end(), is_finite)) return wrong(\"a NaN has vanished\");");
    if (expected.allowed_rms) script_.add("long double squares = 0;");
    open_block("for (size_t i = 0; i < want.size(); ++i) {");
    constexpr std::array<std::string_view, 4> non_finite_rules{
        "", "if (!is_finite(want[i]) && !is_finite(got[i])) continue;  // Any NaN or infinity will do for another.",
        "if (!is_finite(got[i])) continue;  // This algorithm may spread a NaN or infinity.",
        "if (!is_finite(allowed[i])) continue;  // A NaN may spread over its own transform."};
    if (expected.non_finite != NonFiniteRule::nowhere)
      script_.add(non_finite_rules[static_cast<size_t>(expected.non_finite)]);
    script_.add("const long double error = std::abs(got[i] - want[i]);");
    if (expected.allowed_rms) {
      script_.line("squares += std::pow({}, 2);",
                   expected.granted_least == 0 ? "error"
                                               : fmt::format("std::max(0.0L, error - {} * std::abs(want[i]) - {})",
                                                             expected.granted_share, expected.granted_least));
    }
    script_.add(R"text(if (error <= allowed[i].real()) continue;
std::printf("WRONG at element %zu: want %.17Lg%+.17Lgi, got %.17Lg%+.17Lgi\n", i, want[i].real(), want[i].imag(),
            got[i].real(), got[i].imag());
return 1;)text");
    close_block();
    if (expected.allowed_rms) {
      script_.line("if (std::sqrt(squares / want.size()) > {}) return wrong(\"the rms error is too large\");",
                   *expected.allowed_rms);
    }
    if (reproducer_.finding.kind == FindingKind::nondeterministic) {
      script_.add(
          "if (attempt == 0) first_got = got;\n"
          "if (got != first_got) return wrong(\"two runs on the same inputs differ\");");
    }
  }

  const Reproducer& reproducer_;
  const ExportOrder& order_;
  Script script_;
};

}  // namespace

Export cpp_program(const Reproducer& reproducer, const ExportOrder& order) {
  return CppWriter(reproducer, order).write();
}

}  // namespace kerncheck
