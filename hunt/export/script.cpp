#include "hunt/export/script.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "backends/worker/arena.hpp"
#include "hunt/export/npy.hpp"
#include "ops/case_text.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

/// More values than this are no longer read by anyone, and go into a file.
constexpr size_t most_inline_values = 64;
constexpr size_t script_width = 110;

/// Breaks at the last `separator` that fits, where there is one.
std::vector<std::string_view> wrapped(std::string_view text, std::string_view separator, size_t width) {
  std::vector<std::string_view> lines;
  while (text.size() > width) {
    size_t end = text.rfind(separator, width);
    if (end == std::string_view::npos) end = text.find(separator);
    if (end == std::string_view::npos) break;
    lines.push_back(text.substr(0, end + separator.size() - 1));
    text.remove_prefix(end + separator.size());
  }
  lines.push_back(text);
  return lines;
}

}  // namespace

std::string NumberSpelling::operator()(Scalar value, DType dtype) const {
  const auto part = [&](double number) -> std::string {
    if (std::isnan(number)) return std::string(nan);
    if (std::isinf(number)) return fmt::format("{}{}", number < 0 ? "-" : "", infinity);
    if (number == 0 && std::signbit(number) && !is_integer(dtype)) return "-0.0";
    return scalar_text(number, dtype);
  };
  if (value.imag() == 0) return part(value.real());
  if (!std::isfinite(value.real() + value.imag()))
    return fmt::format(fmt::runtime(any_complex), part(value.real()), part(value.imag()));
  const std::string imaginary = part(value.imag());
  return fmt::format(fmt::runtime(complex), part(value.real()), (value.imag() > 0 ? "+" : "") + imaginary);
}

void Script::add(std::string_view lines) {
  for (size_t start = 0; start <= lines.size();) {
    const size_t end = std::min(lines.find('\n', start), lines.size());
    if (end > start) text_.append(depth, ' ').append(lines.substr(start, end - start));
    text_ += '\n';
    start = end + 1;
  }
}

void Script::comment(std::string_view text) {
  std::string plain(text);
  // In C++, a backslash would join the next line to the comment.
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return letter < ' ' || letter == '\\'; }, ' ');
  for (const std::string_view part : wrapped(plain, " ", script_width))
    line("{}{}{}", comment_mark_, part.empty() ? "" : " ", part);
}

void Script::heading(const Reproducer& reproducer, std::string_view how_to_run) {
  comment(
      fmt::format("Written by kerncheck, which it does not need. It {} while the fault is there, and 0 once it is not:",
                  reproducer.finding.kind == FindingKind::crash ? "crashes" : "exits 1"));
  comment("");
  comment(fmt::format("    {}", how_to_run));
  comment("");
  for (const std::string& text : finding_lines(reproducer)) comment(text);
}

Script::Data Script::data(std::string_view name, const Values& values, const Dims& shape, DType dtype) {
  if (values.size() > most_inline_values) {
    std::string stem = std::filesystem::path(order_.name).stem();
    // So that no language needs it escaped.
    std::ranges::replace_if(
        stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-' && letter < 0x80; }, '_');
    const std::string file = fmt::format("{}_{}.npy", stem, name);
    files_[file] = npy_bytes(values, shape, dtype);
    return {.file = file};
  }
  // A separator that no number holds, as a complex one may have a comma.
  std::string list;
  for (const Scalar value : values) list += (list.empty() ? "" : ",\t") + spelling_(value, dtype);
  constexpr size_t room_beside_a_call = 50;
  if (list.size() > room_beside_a_call)
    list = fmt::format("\n    {}\n", fmt::join(wrapped(list, ",\t", script_width - 10), "\n    "));
  std::ranges::replace(list, '\t', ' ');
  return {.list = list};
}

ExportedFiles Script::finish() {
  files_[order_.name] = std::move(text_);
  return std::move(files_);
}

std::vector<std::string> finding_lines(const Reproducer& reproducer) {
  const StoredFinding& finding = reproducer.finding;
  const Case& problem = reproducer.call.problem;
  std::vector<std::string> lines{fmt::format("{}  {}", name_of(problem.op), case_summary(problem))};
  constexpr size_t longest_message = 400;
  // Cut between words, and so never inside a letter's bytes.
  if (finding.kind)
    lines.push_back(
        fmt::format("{}: {}", name_of(*finding.kind), wrapped(finding.message, " ", longest_message).front()));
  if (!finding.needs.empty()) lines.push_back(fmt::format("needs: {}", fmt::join(finding.needs, ", ")));
  if (!finding.looks_like.empty()) lines.push_back("looks like: " + finding.looks_like);
  const std::string& algorithm = finding.trial.algorithm;
  if (algorithm != preferred_algorithm && algorithm != Algorithm{}.name) lines.push_back("algorithm: " + algorithm);
  for (const std::string& caveat : reproducer.caveats) lines.push_back("NOTE: " + caveat);
  return lines;
}

bool has_data_files(const Reproducer& reproducer) {
  const auto is_long = [](const Values& values) { return values.size() > most_inline_values; };
  return is_long(reproducer.expectation.want) || std::ranges::any_of(reproducer.calls(), [&](const KernelCall* call) {
           return std::ranges::any_of(call->inputs.items, is_long);
         });
}

std::set<DType> dtypes_in(const Reproducer& reproducer) {
  std::set<DType> dtypes;
  for (const KernelCall* call : reproducer.calls()) {
    for (const Role role : roles_of(call->problem)) dtypes.insert(dtype_of(call->problem, role));
  }
  return dtypes;
}

int64_t memory_bytes(const Reproducer& reproducer) {
  int64_t bytes = 0;
  for (const KernelCall* call : reproducer.calls()) bytes = std::max(bytes, ArenaLayout(call->problem).size);
  return bytes;
}

DType wanted_dtype(const Case& problem) {
  return is_complex(dtype_of(problem, output_role(problem.op))) ? DType::c128 : DType::f64;
}

std::string data_name(const Reproducer& reproducer, const KernelCall& call, Role role) {
  if (&call == &reproducer.call) return std::string(name_of(role));
  return fmt::format("{}_call{}", name_of(role), &call - reproducer.earlier_calls.data() + 1);
}

std::vector<Role> written_roles(const Case& problem) {
  return is_in_place(problem) ? std::vector{Role::x, Role::y} : std::vector{output_role(problem.op)};
}

Dims along_axes(const Conv& conv, int64_t ConvAxis::*field) {
  Dims values;
  for (const ConvAxis& axis : conv.axes) values.push_back(axis.*field);
  return values;
}

std::string filled_in(std::string_view text, const std::map<std::string_view, std::string>& values) {
  std::string result(text);
  for (const auto& [name, value] : values) {
    const std::string mark = fmt::format("${}", name);
    for (size_t at = result.find(mark); at != std::string::npos; at = result.find(mark, at + value.size()))
      result.replace(at, mark.size(), value);
  }
  return result;
}

}  // namespace kerncheck
