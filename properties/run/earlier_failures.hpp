#pragma once

#include "properties/run/case_source.hpp"

namespace kerncheck {

/// The failures in other shards' slots, in order. How the whole run groups a failure depends on those before it, so a
/// shard runs the slots of the same op too, but only as far as it is asked to.
class EarlierFailures {
 public:
  /// `own` are the shard's slots. It gives up at a hang, after too many slots, or when `is_out_of_time`.
  EarlierFailures(const CaseSource& source, SlotRange own, std::function<bool()> is_out_of_time);

  /// Those of the next slot before `end` in which `op` fails. None if there is no such slot, or if it has given up.
  std::vector<SlotFailure> next(TrialRunner& trial_runner, Op op, int64_t end);
  [[nodiscard]] bool has_given_all(Op op, int64_t end) { return own_.step == 1 || next_slot_[op] >= end; }

 private:
  /// False if it gives up.
  bool collect(TrialRunner& trial_runner, Op op, int64_t slot, std::vector<SlotFailure>& failures);

  const CaseSource& source_;
  SlotRange own_;
  std::function<bool()> is_out_of_time_;
  double slots_left_;
  std::map<Op, int64_t> next_slot_;
  /// By slot, as far as any op has got.
  std::vector<SlotPreview> previews_;
};

}  // namespace kerncheck
