#include "properties/run/devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "backends/worker/locate.hpp"
#include "core/errors.hpp"
#include "core/text_file.hpp"
#include "ops/constraint.hpp"

namespace kerncheck {
namespace {

struct VisibleDevices {
  /// What CUDA_VISIBLE_DEVICES takes for each.
  std::vector<std::string> names;
  /// Who says so.
  std::string source;
};

/// The harness does not load the driver, so it asks the driver's own tool. Nothing if that is not installed.
std::optional<int64_t> count_gpus() {
  // NOLINTNEXTLINE(cert-env33-c): the command is a constant
  std::FILE* listing = popen("nvidia-smi -L 2>/dev/null </dev/null", "r");
  if (listing == nullptr) return std::nullopt;
  int64_t count = 0;
  for (std::array<char, 512> line{}; std::fgets(line.data(), line.size(), listing) != nullptr;)
    count += std::string_view(line.data()).starts_with("GPU ") ? 1 : 0;
  return pclose(listing) == 0 ? std::optional(count) : std::nullopt;
}

std::optional<VisibleDevices> visible_devices(const std::vector<std::string>& environment) {
  VisibleDevices visible;
  if (const std::optional<std::string> given = worker_variable(visible_devices_variable, environment)) {
    for (const std::string_view name : split_trimmed(*given, ',')) {
      // CUDA, too, stops at an entry such as -1.
      if (name.empty() || name.starts_with('-')) break;
      visible.names.emplace_back(name);
    }
    visible.source = fmt::format("{}={} leaves", visible_devices_variable, *given);
    return visible;
  }
  static const std::optional<int64_t> count = count_gpus();
  if (!count) return std::nullopt;
  for (int64_t i = 0; i < *count; ++i) visible.names.push_back(std::to_string(i));
  visible.source = "nvidia-smi lists";
  return visible;
}

std::vector<int64_t> parse_device_numbers(std::string_view list) {
  std::vector<int64_t> numbers;
  for (const std::string_view word : split_trimmed(list, ',')) {
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    if (error != std::errc{} || end != word.end())
      throw InputError(fmt::format("--device must be all, or numbers such as 0,1, not \"{}\"", list));
    if (std::ranges::count(numbers, number) != 0) throw InputError(fmt::format("--device names {} twice", number));
    numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::vector<ChosenDevice> choose_devices(std::string_view list, const std::vector<std::string>& environment) {
  std::vector<int64_t> numbers = list == "all" ? std::vector<int64_t>{} : parse_device_numbers(list);
  const std::optional<VisibleDevices> visible = visible_devices(environment);
  if (list == "all") {
    if (!visible) throw BackendUnavailable("--device all: nvidia-smi is missing or finds no GPU; name the devices");
    if (visible->names.empty()) throw BackendUnavailable(fmt::format("--device all: {} no GPU", visible->source));
    for (int64_t i = 0; i < std::ssize(visible->names); ++i) numbers.push_back(i);
  }
  std::vector<ChosenDevice> devices;
  for (const int64_t number : numbers) {
    if (visible && number >= std::ssize(visible->names)) {
      throw BackendUnavailable(fmt::format("device {} does not exist: {} {}, and they are counted from 0", number,
                                           visible->source, visible->names.size()));
    }
    const std::string name = visible ? visible->names[number] : std::to_string(number);
    devices.push_back({number, fmt::format("{}={}", visible_devices_variable, name)});
  }
  return devices;
}

}  // namespace kerncheck
