#include "cli/report_outputs.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "reports/atomic_file.hpp"
#include "reports/formats/formats.hpp"
#include "reports/formats/output_file.hpp"
#include "reports/stored_report.hpp"

namespace kerncheck {
namespace {

struct AskedOutput {
  const formats::Format* format;
  formats::OutputFile file;
};

std::vector<AskedOutput> asked_outputs(const CLI::App* command) {
  std::vector<AskedOutput> outputs;
  if (command == nullptr) return outputs;
  for (const formats::Format& format : formats::all_formats) {
    for (const std::string& name : command->get_option(format.option)->results())
      outputs.push_back({&format, {format.option, name}});
  }
  return outputs;
}

/// None for a command whose report is of the kind that it reads.
std::optional<ReportKind> kind_made_by(const CLI::App& command) {
  const std::string& name = command.get_name();
  if (name == "check" || name == "replay") return ReportKind::accuracy;
  if (name == "bench") return ReportKind::performance;
  if (name == "compare") return ReportKind::comparison;
  return std::nullopt;
}

bool format_suits(const formats::Format& format, std::optional<ReportKind> kind) {
  return !format.only_for || !kind || format.only_for == kind;
}

void check_format_suits(const formats::Format& format, std::optional<ReportKind> kind) {
  if (format_suits(format, kind)) return;
  throw InputError(fmt::format("{} is for {} reports, not {} ones; --action-json and --csv suit every kind",
                               format.option, name_of(*format.only_for), name_of(*kind)));
}

bool may_name_file(const CLI::Option& option) {
  return option.get_positional() || option.get_type_name().find("FILE") != std::string::npos ||
         option.check_lname("backend") || option.check_lname("against");
}

void check_no_other_argument_names(const CLI::App& command, const formats::OutputFile& file) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_name() == file.option() || !may_name_file(*option)) continue;
    for (const std::string& value : option->results()) {
      // The second is for python:FILE and its like.
      if (formats::is_same_file(file.path(), value) ||
          formats::is_same_file(file.path(), value.substr(value.find(':') + 1))) {
        throw InputError(fmt::format("{} would overwrite {}, which is also given as {}; give it another file",
                                     file.option(), file.path().string(), option->get_name()));
      }
    }
  }
}

}  // namespace

void ReportOutputs::add_options(CLI::App& command) {
  command_ = &command;
  for (const formats::Format& format : formats::all_formats) {
    // One that does not suit is hidden, and is there to say why.
    command.add_option(format.option)
        ->description(std::string("Write ") + format.description)
        ->type_name("FILE")
        ->group(format_suits(format, kind_made_by(command)) ? "Other formats (FILE may be - for standard output)" : "");
  }
}

void ReportOutputs::check_writable() const {
  for (const auto& [format, file] : asked_outputs(command_)) {
    check_format_suits(*format, kind_made_by(*command_));
    if (!file.is_stream()) check_no_other_argument_names(*command_, file);
    file.check();
  }
}

void ReportOutputs::write(const Report& report) const {
  const std::vector<AskedOutput> outputs = asked_outputs(command_);
  for (const AskedOutput& output : outputs) check_format_suits(*output.format, report.kind());
  // The run's own report may have come to lie in one of the files since.
  check_writable();
  for (const auto& [format, file] : outputs) file.write(format->render(report));
}

void ReportOutputs::write_with_json(const std::string& path, const std::string& json) const {
  if (!path.empty()) write_atomically(path, json);
  // From the text, so that they show what `convert` would: valid UTF-8, and figures as they were rounded.
  if (!asked_outputs(command_).empty()) write(read_report(parse_json(json)));
}

ExitStatus exit_status_of(Conclusion conclusion) {
  if (conclusion == Conclusion::failed) return exit_finding;
  return conclusion == Conclusion::passed ? exit_held : exit_nothing_judged;
}

}  // namespace kerncheck
