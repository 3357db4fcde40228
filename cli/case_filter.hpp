#pragma once

#include "cli/commands.hpp"
#include "ops/domain.hpp"
#include "reports/records/report.hpp"
#include "suites/trial_file.hpp"

namespace kerncheck {

/// The options that choose and rescale cases. Each reader throws an InputError that names its option.
class CaseFilter {
 public:
  void add_options(CLI::App& command, const std::string& help_on_count);

  /// Of --op and --where.
  [[nodiscard]] Domain domain() const;
  /// The same, with --dtype, --batch and --layout as constraints.
  [[nodiscard]] Domain domain_to_draw_from() const;
  /// With --dtype, --batch and --layout given to each case.
  [[nodiscard]] TrialFile read_suite(const std::string& name) const;
  /// The constraints that the options name, as they were written. A suite's cases all get --dtype and --batch.
  [[nodiscard]] std::vector<std::string> named(bool is_suite) const;
  [[nodiscard]] Rescaling rescaling() const;
  [[nodiscard]] std::optional<int64_t> count() const;
  [[nodiscard]] std::optional<double> most_memory() const;
  [[nodiscard]] std::pair<int64_t, int64_t> shard() const;

 private:
  [[nodiscard]] std::optional<DType> dtype() const;
  [[nodiscard]] std::optional<int64_t> batch() const;

  std::vector<std::string> ops_;
  std::vector<std::string> where_;
  std::optional<std::string> count_;
  std::optional<std::string> dtype_;
  std::optional<std::string> batch_;
  std::optional<std::string> layout_;
  std::optional<std::string> most_memory_;
  std::string shard_ = "0/1";
};

}  // namespace kerncheck
