#include "suites/import/benchdnn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/text_file.hpp"
#include "suites/import/benchdnn_flags.hpp"
#include "suites/import/benchdnn_problem.hpp"
#include "suites/import/words.hpp"

namespace kerncheck {
namespace {

namespace fs = std::filesystem;

constexpr size_t deepest_batch = 32;
constexpr int64_t most_batches = 10'000;
constexpr std::string_view other_drivers =
    "binary bnorm brgemm concat eltwise gnorm graph ip lnorm lrn matmul pool prelu reduction reorder resampling rnn "
    "sdpa self shuffle softmax sum zeropad";
/// In benchdnn's own output, what comes before the arguments that run one problem again.
constexpr std::string_view repro_mark = "__REPRO:";

struct BenchdnnWord {
  std::string text;
  int64_t line;
};

/// Removes from a line of a script or a log what comes before benchdnn's arguments, if it is such a line.
bool skip_to_arguments(std::string_view& line) {
  std::string_view rest = line;
  for (std::string_view word = take_word(rest); !word.empty() && word[0] != '#'; word = take_word(rest)) {
    if (word == repro_mark || word == "benchdnn" || word.ends_with("/benchdnn") || word.ends_with("benchdnn.exe")) {
      line = rest;
      return true;
    }
  }
  return false;
}

std::vector<BenchdnnWord> benchdnn_words(std::string_view text) {
  const bool is_log = text.find(repro_mark) != std::string_view::npos;
  std::vector<BenchdnnWord> words;
  bool continues = false;
  for (int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    const bool is_command = skip_to_arguments(line);
    if (is_log && !is_command) continue;
    if (is_command) words.push_back({"benchdnn", number});
    for (std::string_view word = take_word(line); !word.empty() && word[0] != '#'; word = take_word(line)) {
      if (word == "\\") {
        // In a shell script it only breaks the line.
        continues = continues || (!words.empty() && words.back().text.ends_with(','));
        continue;
      }
      const bool joins = std::exchange(continues, word.ends_with('\\')) && !word.starts_with("--");
      if (!joins) words.push_back({"", number});
      words.back().text += word.substr(0, word.size() - (continues ? 1 : 0));
    }
  }
  return words;
}

class BenchdnnReader {
 public:
  BenchdnnReader(const BatchOpener& open_batch, Workload& workload) : open_batch_(open_batch), workload_(workload) {}

  void read(std::string_view text, const fs::path& source) {
    open_files_.push_back(source.lexically_normal());
    for (const auto& [word, line] : benchdnn_words(text)) {
      throw_if_interrupted();
      const std::string place = fmt::format("{}:{}: {}", source_name(source), line, excerpt(word));
      work_ += word.starts_with('-') ? 1 : flags_.combination_count();
      if (work_ > most_cases_in_file * 4) {
        throw InputError(fmt::format("{}: with their flags, the problems are over the limit of {} combinations", place,
                                     most_cases_in_file * 4));
      }
      if (word == "benchdnn") {
        flags_ = {};
        driver_ = "conv";
      } else if (word.starts_with("--batch=")) {
        include(word.substr(word.find('=') + 1), place);
      } else if (word.starts_with("--")) {
        read_flag(std::string_view(word).substr(2), place);
      } else if (!word.starts_with("-v")) {
        read_problem(word, place);
      }
    }
    open_files_.pop_back();
  }

  void assume_driver(std::string_view driver) { assumed_driver_ = driver; }
  [[nodiscard]] bool has_assumed() const { return has_assumed_; }

 private:
  void read_flag(std::string_view flag, const std::string& place) {
    if (const size_t equals = flag.find('='); equals != std::string_view::npos) {
      flags_.set(flag.substr(0, equals), flag.substr(equals + 1));
    } else if (flag == "reset") {
      flags_ = {};
    } else if (is_one_of(flag, "conv deconv") || is_one_of(flag, other_drivers)) {
      driver_ = flag;
    } else {
      workload_.leave_out(place, "benchdnn's flags are written --NAME=VALUE");
    }
  }

  void read_problem(const std::string& text, const std::string& place) {
    has_assumed_ = has_assumed_ || driver_.empty();
    const std::string_view driver = driver_.empty() ? assumed_driver_ : driver_;
    if (!is_one_of(driver, "conv deconv"))
      return workload_.leave_out(place, fmt::format("--{} is no convolution", driver));
    try {
      flags_.add_cases(parse_benchdnn_problem(text, driver == "deconv"), place, workload_);
    } catch (const InputError& error) {
      workload_.leave_out(place, error.what());
    }
  }

  void include(const fs::path& name, const std::string& place) {
    if (open_files_.size() > deepest_batch || ++batches_ > most_batches) {
      throw InputError(fmt::format("{}: over the limit of {} batch files, or {} inside each other", place, most_batches,
                                   deepest_batch));
    }
    // Beside each file that led here, and then from the current folder.
    for (size_t level = open_files_.size() + 1; level-- > 0;) {
      const fs::path path = (level > 0 ? open_files_[level - 1].parent_path() / name : name).lexically_normal();
      const std::optional<std::string> text = open_batch_(path);
      if (!text) continue;
      if (std::ranges::count(open_files_, path) != 0) return workload_.leave_out(place, "the file includes itself");
      return read(*text, path);
    }
    workload_.leave_out(place, "no such file");
  }

  const BatchOpener& open_batch_;
  Workload& workload_;
  BenchdnnFlags flags_;
  std::string driver_;
  std::string_view assumed_driver_ = "conv";
  bool has_assumed_ = false;
  std::vector<fs::path> open_files_;
  int64_t batches_ = 0;
  double work_ = 0;
};

}  // namespace

bool looks_like_benchdnn(std::string_view text) {
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
    const auto has_key = [&](std::string_view key) {
      const size_t at = word.find(key);
      return at != std::string_view::npos && word.substr(at + key.size()).find_first_of("0123456789") == 0;
    };
    if (word.starts_with("--batch=") || is_one_of(word, "--conv --deconv") || has_key("ic")) return true;
  }
  return false;
}

void read_benchdnn(std::string_view text, const fs::path& source, std::string_view first_flags,
                   const BatchOpener& open_batch, Workload& workload) {
  BenchdnnReader reader(open_batch, workload);
  // oneDNN's own files leave the driver to the command line, and say it only in their names.
  const bool is_named_deconv =
      source.parent_path().filename() == "deconv" || source.filename().string().find("_deconv") != std::string::npos;
  if (is_named_deconv) reader.assume_driver("deconv");
  reader.read(first_flags, "--benchdnn");
  reader.read(text, source);
  if (is_named_deconv && reader.has_assumed()) {
    workload.note(source.string() + " was read with --deconv, going by its name; --benchdnn=--conv says otherwise");
  }
}

}  // namespace kerncheck
