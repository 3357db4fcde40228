#pragma once

#include <map>

#include "ops/algorithm.hpp"
#include "ops/domain.hpp"
#include "reports/records/known_finding.hpp"

namespace kerncheck {

enum class Memory { host, cuda };
constexpr auto names_of(Memory /*tag*/) { return name_list("host", "cuda"); }

/// A backend's answer to `describe`. The keys are in docs/plugins.md.
struct Description {
  std::string name;
  std::string device;
  std::map<std::string, std::string> versions;
  Memory memory = Memory::host;
  /// Whether c2r may be given input that is not Hermitian.
  bool ignores_non_hermitian = false;
  /// The bytes after each input that it may read, and must ignore.
  int64_t reads_past_end = 0;
  /// The inputs that hold their values from `prepare` to `release`, so that `prepare` may pack them.
  Roles constant;
  /// Its kernels run in an interpreter, far slower than they would on their device.
  bool is_interpreted = false;
  /// Its library turns to its other algorithms unasked, so that its users run them all.
  bool falls_back = false;
  /// What a pass does not show of this backend, as sentences for the claim.
  std::vector<std::string> caveats;
  /// The cases that it was written for. They are judged first, and the claim speaks of them apart.
  std::vector<Case> own_cases;
  /// The device is simulated. A report says so, and has no timings.
  bool stand_in = false;
  /// The cases that it claims. If it declares none, the generator learns from what it refuses.
  std::optional<Domain> domain;
  /// If it compiles kernels as it goes: the attributes that a kernel is compiled for.
  std::optional<std::vector<Attribute>> compiles_on;
  std::vector<Algorithm> algorithms;
  std::vector<KnownFinding> known_findings;
  /// Counters, such as a plan cache's hits, as they stand when the backend is asked.
  std::map<std::string, int64_t> statistics;
};

Description description_from_json(const Json& object);
Json description_to_json(const Description& description);

}  // namespace kerncheck
