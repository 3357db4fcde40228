#include "suites/import/readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "core/pasted_text.hpp"
#include "core/spellings.hpp"
#include "core/text.hpp"
#include "suites/import/miopen_command.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view miopen_program = "MIOpenDriver";

struct MiopenCall {
  /// From the verb on.
  ShellCommand words;
  enum { scripted, logged, without_program } kind = scripted;
};

bool is_driver_word(std::string_view word) {
  const std::string name = folded(word);
  return name.ends_with("miopendriver") || name.ends_with("miopendriver.exe");
}

/// Without what a list in JSON or Python, or a quote that spans lines, puts around it.
void trim_punctuation(ShellWord& word) {
  if (word.is_computed) return;
  word.text.erase(0, word.text.find_first_not_of("'\"`["));
  word.text.erase(word.text.find_last_not_of("'\"`,]") + 1);
}

std::optional<MiopenCall> scripted_call(ShellCommand words) {
  std::ranges::for_each(words, trim_punctuation);
  if (words.back().text.empty()) words.pop_back();
  for (auto verb = words.begin(); verb != words.end(); ++verb) {
    const std::string_view next = verb + 1 != words.end() ? std::string_view(verb[1].text) : "";
    const bool is_conv = verb->text.starts_with("conv");
    const bool is_first = verb == words.begin();
    const auto has_mark = [](const ShellWord& word) { return word.text.starts_with("LogCmd"); };
    const bool is_logged = std::any_of(verb - std::min<ptrdiff_t>(2, verb - words.begin()), verb, has_mark);
    const bool is_verb = is_conv || verb->is_computed || (next.starts_with('-') && !verb->text.starts_with('-'));
    const bool follows_program = !is_first && is_verb && is_driver_word(verb[-1].text);
    // Lists of problems often leave out the program, and scripts keep it in a variable.
    const bool needs_no_program = is_conv && next.starts_with('-') && (is_first || is_logged || verb[-1].is_computed);
    if (follows_program || needs_no_program)
      return MiopenCall{{verb, words.end()}, is_logged ? MiopenCall::logged : MiopenCall::scripted};
    const bool has_flags = is_miopen_flag(next) && is_one_of(verb->text, "conv convfp16 convbfp16 convint8");
    if (has_flags || (is_first && words.size() > 1 && is_miopen_flag(verb->text)))
      return MiopenCall{{verb, words.end()}, MiopenCall::without_program};
  }
  return std::nullopt;
}

/// A logger's line is no shell's: any prefix may come before it, and another process's line after it.
std::vector<MiopenCall> logged_calls(std::string_view line) {
  std::vector<MiopenCall> calls;
  for (size_t at = 0; (at = line.find(miopen_program)) != std::string_view::npos;) {
    // As in `Command [LogCmdConvolution] ./bin/`.
    std::string_view prefix = line.substr(0, at);
    prefix = prefix.substr(0, prefix.find_last_of(" \t"));
    const size_t bracket = prefix.ends_with(']') ? prefix.rfind('[') : std::string_view::npos;
    if (bracket == std::string_view::npos) break;
    if (!prefix.substr(bracket).starts_with("[LogCmd") && !prefix.substr(0, bracket).ends_with("Command ")) break;
    line.remove_prefix(at);
    take_word(line);
    std::string_view command = line.substr(0, line.find("MIOpen"));
    // Where a log is kept as JSON, its text ends here.
    command = command.substr(0, command.find_first_of("\"'\\"));
    const std::vector<ShellCommand> commands = take_shell_line(command, 0);
    if (!commands.empty()) calls.push_back({commands[0], MiopenCall::logged});
  }
  return calls;
}

/// Removes one line from `text`, with those that continue it.
std::vector<MiopenCall> take_miopen_calls(std::string_view& text) {
  std::string_view rest = text;
  const std::string_view line = take_line(rest);
  std::string_view words = line;
  // Docker numbers the lines of a build's log as #12.
  const std::string_view first = take_word(words);
  const bool is_comment = first.starts_with('#') && first.find_first_of("0123456789") != 1;
  std::vector<MiopenCall> calls;
  if (!is_comment && !line.ends_with('\\')) calls = logged_calls(line);
  // Most lines of a log have none of these, and are spared the shell's grammar.
  const bool may_call = first.starts_with('-') || line.find("conv") != line.npos || line.find("river") != line.npos;
  if (!calls.empty() || !may_call) {
    text = rest;
    return calls;
  }
  for (ShellCommand& command : take_shell_line(text)) {
    if (std::optional<MiopenCall> call = scripted_call(std::move(command))) calls.push_back(std::move(*call));
  }
  return calls;
}

class MiopenReader {
 public:
  MiopenReader(const std::string& source, Workload& workload) : source_(source), workload_(workload) {}

  void read(std::string_view text) {
    int64_t line = 1;
    int64_t other_lines = 0;
    for (const char* counted = text.data(); !text.empty();) {
      throw_if_interrupted();
      line += std::count(std::exchange(counted, text.data()), text.data(), '\n');
      std::string_view first_line = text.substr(0, text.find('\n'));
      const std::string_view word = take_word(first_line);
      const std::vector<MiopenCall> calls = take_miopen_calls(text);
      other_lines += calls.empty() && !word.empty() && word[0] != '#' ? 1 : 0;
      for (const MiopenCall& call : calls) add_call(call, line);
    }
    if (other_lines > 0) {
      workload_.note(fmt::format("{} has {} line{} with no MIOpenDriver command", source_, other_lines,
                                 other_lines == 1 ? "" : "s"));
    }
    if (may_lack_output_padding_)
      workload_.note(source_ + " has strided transposed layers. MIOpen does not log their output padding, so it is 0");
  }

 private:
  void add_call(const MiopenCall& call, int64_t line) {
    std::string command;
    for (const ShellWord& word : call.words) command += (command.empty() ? "" : " ") + word.text;
    const std::string& place =
        first_places_.emplace(command, fmt::format("{}:{}: {}", source_, line, excerpt(command))).first->second;
    try {
      if (call.kind == MiopenCall::without_program) throw InputError("it is in no MIOpenDriver command");
      const bool is_logged = call.kind == MiopenCall::logged;
      auto [layer, passes, simplifications] = read_miopen_command(call.words, is_logged);
      if (is_logged) check_logged(call, layer);
      layer.name = fmt::format("{}:{}", std::filesystem::path(source_).filename().string(), line);
      workload_.add_layer(layer, passes);
      for (const std::string& how : simplifications) workload_.simplify(place, how);
    } catch (const InputError& error) {
      workload_.leave_out(place, error.what());
    }
  }

  void check_logged(const MiopenCall& call, const Case& layer) {
    // The logger prints it after all the sizes, whose defaults would otherwise fill in for a line that was cut.
    const bool has_direction = std::ranges::count(call.words, "-F", &ShellWord::text) != 0;
    if (logs_direction_ && !has_direction) throw InputError("the line is cut short: it ends before -F");
    logs_direction_ = has_direction;
    const ConvAxes& axes = layer.conv().axes;
    if (layer.op == Op::conv_transpose && std::ranges::count(axes, 1, &ConvAxis::stride) != std::ssize(axes))
      may_lack_output_padding_ = true;
  }

  const std::string& source_;
  Workload& workload_;
  /// A training log has the same few commands for every step, so each is listed where it first comes.
  std::map<std::string, std::string> first_places_;
  bool logs_direction_ = false;
  bool may_lack_output_padding_ = false;
};

}  // namespace

bool looks_like_miopen(std::string_view pasted) {
  const std::string typed = as_typed_in_terminal(pasted);
  for (std::string_view text = typed; !text.empty();) {
    throw_if_interrupted();
    for (const MiopenCall& call : take_miopen_calls(text)) {
      if (call.kind != MiopenCall::without_program) return true;
    }
  }
  return false;
}

void read_miopen(std::string_view pasted, const std::string& source, Workload& workload) {
  MiopenReader(source, workload).read(as_typed_in_terminal(pasted));
}

}  // namespace kerncheck
