#pragma once

#include "properties/edit/condition.hpp"
#include "reports/records/report.hpp"

namespace kerncheck {

/// The known findings of one run, those of a file and then the backend's own, and how the file's have fared.
class KnownList {
 public:
  struct Item {
    EntryResult result;
    /// Those of its conditions that are about the case.
    std::vector<Condition> conditions;
    std::vector<std::string> circumstances;

    [[nodiscard]] const KnownFinding& finding() const { return result.entry.finding; }
    [[nodiscard]] bool takes_algorithm(const std::string& algorithm) const;
  };

  /// `backend` is its name on the command line. Throws InputError.
  KnownList(const std::vector<KnownEntry>& from_file, const std::string& backend, const Description& description);

  /// For a diagnosed finding. Entries with a message are left out: another error might have shrunk into theirs.
  std::vector<Item*> matching(const Finding& finding);
  /// The entry that knows a failure by its message, or null.
  Item* recognising(FindingKind kind, const Case& problem, const std::string& algorithm, const std::string& message);
  /// `with_non_finite` if the trial has had that probe.
  void count_pass(const Trial& trial, const std::string& algorithm, bool with_non_finite);
  [[nodiscard]] std::vector<EntryResult> results() const;

 private:
  std::vector<Item> items_;
  size_t count_from_file_;
};

/// Why an entry made from the finding would hide other faults. Empty if it would not.
std::string objection_to_entry(const Finding& finding);

/// Throws InputError if a condition or a range of versions is malformed.
void check_known_entry(const KnownEntry& entry);

}  // namespace kerncheck
