#include "suites/import/readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "core/limits.hpp"
#include "core/text_file.hpp"
#include "suites/import/benchdnn_flags.hpp"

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

class ProblemKeys {
 public:
  explicit ProblemKeys(std::string_view rest) {
    while (!rest.empty() && rest[0] != 'n') {
      const std::string key(rest.substr(0, rest[0] == 'g' ? 1 : 2));
      if (!is_one_of(key, "g mb ic oc id ih iw od oh ow kd kh kw sd sh sw pd ph pw dd dh dw")) {
        throw InputError(fmt::format("no key of a convolution starts \"{}\"", excerpt(rest)));
      }
      rest.remove_prefix(key.size());
      const std::string_view digits = rest.substr(0, rest.find_first_not_of("-0123456789"));
      const bool is_step = key[0] == 's' || key[0] == 'd';
      values_[key] =
          parse_integer(key, digits, key[0] == 's' || key == "g" ? 1 : 0, is_step ? largest_step - 1 : largest_extent);
      rest.remove_prefix(digits.size());
      if (rest.starts_with('_')) rest.remove_prefix(1);
    }
    name = rest.substr(std::min<size_t>(1, rest.size()));
    std::erase(name, '"');
  }

  [[nodiscard]] int64_t get(const std::string& key, int64_t otherwise) const {
    const auto found = values_.find(key);
    return found != values_.end() ? found->second : otherwise;
  }

  [[nodiscard]] int64_t required(const std::string& key) const {
    if (get(key, 0) == 0) throw InputError(fmt::format("{} is missing or 0", key));
    return get(key, 0);
  }

  [[nodiscard]] bool has_axis(char axis) const {
    return std::ranges::any_of(std::string_view("iokspd"), [&](char kind) {
      const int64_t plain = kind == 's' ? 1 : 0;
      return get({kind, axis}, plain) != plain;
    });
  }

  std::string name;

 private:
  std::map<std::string, int64_t> values_;
};

/// For each spatial axis, the letter whose keys describe it.
std::string_view axis_letters(const ProblemKeys& keys) {
  const bool has_height = keys.has_axis('h');
  const bool has_width = keys.has_axis('w');
  if (keys.has_axis('d')) return has_height || has_width ? "dhw" : "ddd";
  if (has_width) return has_height ? "hw" : "w";
  return "hh";
}

void add_problem_axis(const ProblemKeys& keys, char letter, bool is_transposed, Conv& conv) {
  const int64_t input = keys.required({'i', letter});
  const int64_t taps = keys.required({'k', letter});
  ConvAxis axis{.stride = keys.get({'s', letter}, 1), .dilation = keys.get({'d', letter}, 0) + 1};
  const int64_t span = axis.span(taps);
  int64_t output = keys.get({'o', letter}, 0);
  const auto total_padding = [&] {
    return is_transposed ? (input - 1) * axis.stride + span - output : (output - 1) * axis.stride + span - input;
  };
  axis.low = keys.get({'p', letter}, output == 0 ? 0 : total_padding() / 2);
  if (output == 0) {
    output = is_transposed ? (input - 1) * axis.stride + span - 2 * axis.low
                           : (input - span + 2 * axis.low) / axis.stride + 1;
    if (output < 1) throw InputError(fmt::format("o{} comes to {}, so the output would be empty", letter, output));
  }
  axis.high = total_padding() - axis.low;
  conv.x_shape.push_back(input);
  conv.w_shape.push_back(taps);
  conv.axes.push_back(axis);
}

/// The layer of a problem such as `mb50ic64ih56oc64kh3ph1n"name"`, in f32. Throws InputError.
Case parse_benchdnn_problem(std::string_view text, bool is_transposed) {
  const ProblemKeys keys(text);
  const int64_t channels = keys.required("ic");
  const int64_t filters = keys.required("oc");
  Conv conv{.x_shape = {keys.get("mb", 2), channels}, .groups = keys.get("g", 1)};
  if (channels % conv.groups != 0 || filters % conv.groups != 0) throw InputError("g does not divide both ic and oc");
  conv.w_shape = is_transposed ? Dims{channels, filters / conv.groups} : Dims{filters, channels / conv.groups};
  for (const char letter : axis_letters(keys)) add_problem_axis(keys, letter, is_transposed, conv);
  return {.name = keys.name, .op = is_transposed ? Op::conv_transpose : Op::conv_forward, .parameters = conv};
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
