#pragma once

#include <filesystem>
#include <functional>

#include "suites/import/workload.hpp"

namespace kerncheck {

/// Gives the text of a file, or nothing if there is no such file.
using BatchOpener = std::function<std::optional<std::string>(const std::filesystem::path&)>;

bool looks_like_benchdnn(std::string_view text);

/// Reads flags and problems as benchdnn does, after those of `first_flags`. Throws InputError only past a limit.
void read_benchdnn(std::string_view text, const std::filesystem::path& source, std::string_view first_flags,
                   const BatchOpener& open_batch, Workload& workload);

}  // namespace kerncheck
