#pragma once

#include "properties/group/triage.hpp"
#include "properties/run/case_source.hpp"
#include "properties/run/slot_runner.hpp"

namespace kerncheck {

/// Lets a shard sort a failure as the whole run would. That depends on the failures before it, which are mostly in
/// other shards' slots. So it runs those slots of the same op, only as far as it must: to where the fault first showed.
class LookBack {
 public:
  /// `own` are the shard's slots. It gives up when `is_out_of_time`.
  LookBack(const CaseSource& source, Triage& triage, SlotRange own, std::function<bool()> is_out_of_time);

  /// Goes on through the slots of `op` before `end`, until a failure in one has been diagnosed.
  Triage::Hindsight advance(TrialRunner& trial_runner, Op op, int64_t end);

 private:
  /// False at a hang, since each costs a timeout.
  bool take_in(TrialRunner& trial_runner, Op op, int64_t slot);

  const CaseSource& source_;
  Triage& triage_;
  SlotRange own_;
  std::function<bool()> is_out_of_time_;
  /// In slots.
  double budget_;
  std::map<Op, int64_t> next_;
  /// By slot, as far as any op has got.
  std::vector<CaseSource::Glance> glances_;
};

}  // namespace kerncheck
