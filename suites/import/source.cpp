#include "suites/import/source.hpp"

#include <fstream>

#include "core/errors.hpp"
#include "core/json_parser.hpp"
#include "core/spellings.hpp"
#include "core/text_file.hpp"
#include "suites/csv_suite.hpp"
#include "suites/import/readers.hpp"
#include "suites/trial_file.hpp"

namespace kerncheck {
namespace {

std::optional<SourceFormat> model_format_of(const std::filesystem::path& source) {
  const std::string extension = folded(source.extension().string());
  if (extension == ".onnx") return SourceFormat::onnx;
  if (is_one_of(extension, ".py .pt .pth .pt2")) return SourceFormat::torch;
  std::error_code ignored;
  const bool names_an_object = source.filename().string().find(':') != std::string::npos;
  if (names_an_object && !std::filesystem::exists(source, ignored)) return SourceFormat::torch;
  // An ONNX model starts with the tag of its first field, ir_version, and no text does.
  if (std::filesystem::is_regular_file(source, ignored) && std::ifstream(source).get() == 8) return SourceFormat::onnx;
  return std::nullopt;
}

SourceFormat text_format_of(std::string_view text, const std::string& source) {
  if (std::string_view rest = text; take_word(rest).empty()) throw InputError(source + ": is empty");
  if (starts_with_json_object(text) || find_csv_header(text)) return SourceFormat::suite;
  if (looks_like_miopen(text)) return SourceFormat::miopen;
  if (looks_like_benchdnn(text)) return SourceFormat::benchdnn;
  throw InputError(source +
                   ": has no benchdnn problem, MIOpenDriver command or case, and is no model; name its --format");
}

std::optional<std::string> open_batch_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? std::optional(read_text_file(path)) : std::nullopt;
}

void add_suite(const std::string& text, const std::string& source, Workload& workload) {
  for (const auto& [trial, location] : parse_trials(text, source).trials) {
    workload.add_case(trial.problem);
    if (trial.inputs) workload.simplify(location, "without the record's data");
  }
}

}  // namespace

bool looks_like_workload(const std::filesystem::path& file) {
  std::error_code ignored;
  // A pipe cannot be read a second time.
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  try {
    return model_format_of(file) || text_format_of(read_text_file(file), file) != SourceFormat::suite;
  } catch (const InputError&) {
    return false;
  }
}

SourceFormat read_source(const std::string& source, const SourceOptions& options, Workload& workload) {
  std::optional<SourceFormat> format = options.format ? options.format : model_format_of(source);
  if (format == SourceFormat::onnx || format == SourceFormat::torch) {
    std::vector<std::string> arguments = options.model_arguments;
    arguments.insert(arguments.end(), {"--", std::string(name_of(*format)), source});
    read_model(source, arguments, workload);
    return *format;
  }
  const std::string text = read_text_file(source);
  const std::string name = source_name(source);
  if (!format) format = text_format_of(text, name);
  switch (*format) {
    case SourceFormat::benchdnn: read_benchdnn(text, source, options.benchdnn_flags, open_batch_file, workload); break;
    case SourceFormat::miopen: read_miopen(text, name, workload); break;
    case SourceFormat::layers: read_layer_list(text, "the module", workload); break;
    default: add_suite(text, name, workload);
  }
  return *format;
}

}  // namespace kerncheck
