#include "cli/report_outputs.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "cli/environment.hpp"
#include "cli/progress.hpp"
#include "core/errors.hpp"
#include "reports/atomic_file.hpp"
#include "reports/error_report.hpp"
#include "reports/formats/formats.hpp"
#include "reports/formats/output_file.hpp"
#include "reports/stored_report.hpp"
#include "reports/terminal_text.hpp"

namespace kerncheck {
namespace {

/// A process runs one command. These are the options whose files have got its report.
std::set<std::string>& written_options() {
  static std::set<std::string> options;
  return options;
}

struct AskedOutput {
  /// Null for the report's own JSON.
  const formats::Format* format;
  std::string name;

  [[nodiscard]] formats::OutputFile file() const {
    if (format == nullptr) return {"--json", name, formats::report_file};
    return {format->option, name, *format->kind};
  }
};

std::vector<AskedOutput> asked_formats(const CLI::App& command) {
  std::vector<AskedOutput> outputs;
  for (const formats::Format& format : formats::all_formats) {
    for (const std::string& name : command.get_option(format.option)->results()) outputs.push_back({&format, name});
  }
  return outputs;
}

std::vector<AskedOutput> asked_outputs(const CLI::App& command) {
  std::vector<AskedOutput> outputs = asked_formats(command);
  const CLI::Option* json = command.get_option_no_throw("--json");
  const std::string path =
      json != nullptr && json->count() > 0 ? json->results().back() : default_report_path(command.get_name());
  if (!path.empty()) outputs.push_back({nullptr, path});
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

void check_output(const CLI::App& command, const AskedOutput& output) {
  if (output.format != nullptr) check_format_suits(*output.format, kind_made_by(command));
  if (output.format == nullptr && output.name == "-") check_writable(output.name);
  const formats::OutputFile file = output.file();
  if (!file.is_stream()) check_no_other_argument_names(command, file);
  file.check();
}

void write_error(const CLI::App& command, const AskedOutput& output, const std::string& error) {
  const formats::Format* format = output.format;
  const ReportKind kind = kind_made_by(command).value_or(
      format != nullptr ? format->only_for.value_or(ReportKind::accuracy) : ReportKind::accuracy);
  Environment environment = current_environment();
  if (const CLI::Option* backend = command.get_option_no_throw("--backend"); backend != nullptr && backend->count() > 0)
    environment.backend = backend->results().front();
  const Report report = error_report(kind, environment, error);
  output.file().write(format != nullptr ? without_runner_commands(format->render(report)) : error_report_json(report));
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

void ReportOutputs::begin_run() const {
  const std::vector<AskedOutput> outputs = asked_outputs(*command_);
  for (const AskedOutput& output : outputs) check_output(*command_, output);
  for (const AskedOutput& output : outputs) {
    if (output.file().would_replace()) write_error(*command_, output, "the run has not finished, or was killed");
  }
}

void ReportOutputs::write(const Report& report) const {
  const std::vector<AskedOutput> outputs = asked_formats(*command_);
  for (const AskedOutput& output : outputs) check_format_suits(*output.format, report.kind());
  // The run's own report may have come to lie in one of the files since.
  for (const AskedOutput& output : outputs) check_output(*command_, output);
  for (const AskedOutput& output : outputs) {
    output.file().write(without_runner_commands(output.format->render(report)));
    written_options().insert(output.format->option);
  }
}

void ReportOutputs::write_with_json(const std::string& path, const std::string& json) const {
  if (!path.empty()) AskedOutput{nullptr, path}.file().write(json);
  written_options().insert("--json");
  // From the text, so that they show what `convert` would: valid UTF-8, and figures as they were rounded.
  if (!asked_formats(*command_).empty()) write(read_report(parse_json(json)));
}

void write_report_draft(const std::string& path, const std::string& json) {
  const formats::OutputFile file = AskedOutput{nullptr, path}.file();
  if (file.is_stream()) return;
  file.write(json);
  written_options().insert(file.option());
}

std::string default_report_path(std::string_view command) {
  if (command == "check" || command == "merge") return "kerncheck-out/report.json";
  return command == "bench" ? "kerncheck-out/bench.json" : "";
}

void write_error_to_outputs(const CLI::App& command, const std::string& error) {
  if (command.get_option_no_throw(formats::all_formats.front().option) == nullptr) return;
  const std::vector<AskedOutput> asked = asked_outputs(command);
  std::vector<AskedOutput> outputs;
  for (const AskedOutput& output : asked) {
    try {
      check_output(command, output);
      if (!written_options().contains(output.file().option())) outputs.push_back(output);
    } catch (const InputError&) {
      // That may be the error itself.
    }
  }
  // Where the files themselves are in doubt, or nothing was to be run, no new one is made.
  const bool makes_files = outputs.size() == asked.size() && command.get_name() != "convert";
  for (const AskedOutput& output : outputs) {
    try {
      if (makes_files || output.file().would_replace()) write_error(command, output, error);
    } catch (const InputError& cause) {
      print_error(fmt::format("kerncheck: {}\n", cause.what()));
    }
  }
}

ExitStatus exit_status_of(Conclusion conclusion) {
  if (conclusion == Conclusion::failed) return exit_finding;
  return conclusion == Conclusion::passed ? exit_held : exit_nothing_judged;
}

}  // namespace kerncheck
