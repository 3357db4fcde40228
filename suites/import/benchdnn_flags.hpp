#pragma once

#include <map>

#include "suites/import/workload.hpp"

namespace kerncheck {

/// The flags in force at some point of a benchdnn file. Each holds a list, and a problem runs with every combination.
class BenchdnnFlags {
 public:
  /// `name` has no dashes. An empty value restores the default.
  void set(std::string_view name, std::string_view values);

  [[nodiscard]] double combination_count() const;
  /// Adds the problem's cases, or says why not. `place` ends in the problem's own text.
  void add_cases(const Case& problem, const std::string& place, Workload& workload) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> lists_;
  /// Those that change the result in a way that no case can.
  std::set<std::string, std::less<>> ignored_;
  std::string match_;
};

}  // namespace kerncheck
