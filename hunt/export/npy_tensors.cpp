#include <nlohmann/json.hpp>

#include "hunt/export/npy.hpp"
#include "hunt/export/writers.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {

Export npy_tensors(const Reproducer& reproducer, const ExportOrder& /*order*/) {
  ExportedFiles files;
  std::string notes = fmt::format("{}\n\n", fmt::join(finding_lines(reproducer), "\n"));
  const auto add = [&](const std::string& name, std::string bytes, std::string_view meaning) {
    files[name] = std::move(bytes);
    notes += fmt::format("{:<20} {}\n", name, meaning);
  };
  for (const KernelCall* call : reproducer.calls()) {
    const Case& problem = call->problem;
    const bool is_last = call == &reproducer.call;
    add("case" + data_name(reproducer, *call, Role::x).substr(1) + ".json", to_text(case_to_json(problem), 1) + "\n",
        is_last ? "the call, with each tensor's dtype, strides and offset" : "a call to make before it");
    for (const Role role : roles_of(problem)) {
      const bool is_output = role == output_role(problem.op);
      if (is_output && !reads_old_output(problem)) continue;
      const DType dtype = dtype_of(problem, role);
      const std::string widened =
          npy_dtype(dtype) == dtype ? "" : fmt::format(", {} saved as {}", name_of(dtype), name_of(npy_dtype(dtype)));
      add(data_name(reproducer, *call, role) + ".npy", npy_bytes(call->inputs[role], shape_of(problem, role), dtype),
          (is_output ? "the output's old values" : "an input") + widened);
    }
  }
  const Case& problem = reproducer.call.problem;
  const Role output = output_role(problem.op);
  const Dims shape = shape_of(problem, output);
  const Expectation& expectation = reproducer.expectation;
  add("want.npy", npy_bytes(expectation.want, shape, wanted_dtype(problem)),
      fmt::format("the right {}", name_of(output)));
  add("allowed.npy", npy_bytes({expectation.allowed.begin(), expectation.allowed.end()}, shape, DType::f64),
      "for each element, the largest |got - want| that passes");
  if (const Values& got = reproducer.finding.got; !got.empty())
    add("got.npy", npy_bytes(got, shape, wanted_dtype(problem)), "what the kernel gave");
  notes += "\nThe files are packed, in logical order: N, C, then the spatial axes.\n";
  if (expectation.allowed_rms) {
    notes += fmt::format("The rms of max(0, |got - want| - {} * |want| - {}) must also be at most {}.\n",
                         expectation.granted_share, expectation.granted_least, *expectation.allowed_rms);
  }
  if (expectation.non_finite != NonFiniteRule::nowhere)
    notes += "Where want is not finite, the output must not be either.\n";
  files["about.txt"] = notes;
  return {files};
}

}  // namespace kerncheck
