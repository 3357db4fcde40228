#pragma once

#include <string>

#include "backends/worker/worker_process.hpp"

// Readers of option values. Each throws an InputError that names the option.
namespace kerncheck {

/// `90`, `90s`, `500ms`, `10m` or `2h`.
Seconds parse_duration(std::string_view option, std::string_view text);

uint64_t parse_whole_number(std::string_view option, std::string_view text, uint64_t lowest, uint64_t highest);

/// `500M`, `8G` or `1.5GiB`, in bytes.
double parse_bytes(std::string_view option, std::string_view text);

/// `5%`, `5` or `0.05`, as a share.
double parse_share(std::string_view option, std::string_view text);

/// A number, or `random`.
uint64_t parse_seed(std::string_view text);

/// `I/N`.
std::pair<int64_t, int64_t> parse_shard(std::string_view text);

}  // namespace kerncheck
