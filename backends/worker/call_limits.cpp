#include "backends/worker/call_limits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

using Wait = CallLimits::Duration;

/// Past this many multiply-adds or elements, a case's timeout grows with their square root: large cases run more
/// efficiently.
constexpr double small_case_operations = 1e5;
/// For the first calls on a configuration, if the backend says that it compiles as it goes.
constexpr Wait declared_time_to_compile{120};
/// For any other preparation: enough for a compiler, and still bearable once for a hang.
constexpr double timeouts_to_prepare = 7;
constexpr Wait least_time_to_prepare{10};
/// A framework's first call loads libraries, even where none has been answered yet to show it.
constexpr Wait least_time_for_new_signature{1};
/// A wait that is taken from an earlier answer is so many times as long.
constexpr double margin = 3;

/// A preparation counts as compiling from this length on, if it also takes as long as so many runs.
constexpr Wait least_time_compiling{0.04};
constexpr double least_runs_compiling = 5;

}  // namespace

void CallLimits::begin_case(const Case& problem, const Description& description, bool for_every_algorithm) {
  // A wide stride or dilation leaves most of an input unread, but a kernel may still copy all of it.
  const double work = std::max(operation_count(problem), most_elements(problem));
  weight_ = std::sqrt(std::max(1.0, work / small_case_operations));
  is_interpreted_ = description.is_interpreted;
  runs_ = 0;
  first_run_ = {};
  if (!description.compiles_on) return;
  signature_ = signature_of(problem, *description.compiles_on);
  // To say which of its algorithms take a case, a library may have to compile each.
  is_new_signature_ = !compiled_.contains(*signature_) || for_every_algorithm;
}

Wait CallLimits::time_to_prepare() const {
  if (declares_all_ && !signature_) return {};
  const Wait seen =
      std::max(margin * slowest_preparation_ * weight_, is_new_signature_ ? least_time_for_new_signature : Wait{});
  if (timeout_ < full_timeout_) return seen;
  if (is_new_signature_ && !hung_.contains(signature_.value())) return std::max(seen, declared_time_to_compile);
  // The long wait is paid once. After a hang the run has failed, and each experiment on it would cost as much.
  return has_hung_ ? seen : std::max({seen, least_time_to_prepare, timeouts_to_prepare * full_timeout_});
}

Wait CallLimits::limit(double calls) const {
  // An interpreter's time follows the number of a kernel's programs, and not its multiply-adds.
  const Wait each = timeout_ * weight_ + (is_interpreted_ ? margin * first_run_ : Wait{});
  return calls * each;
}

void CallLimits::note(CallStatus status, Wait taken, bool was_run) {
  if (status == CallStatus::timeout) {
    has_hung_ = true;
    if (signature_) hung_.insert(*signature_);
  }
  if (status != CallStatus::ok) {
    preparation_ = {};
    return;
  }
  const bool is_allowed_longer = is_preparing() && (signature_ || !declares_all_);
  Wait& slowest = is_allowed_longer ? slowest_preparation_ : slowest_call_;
  slowest = std::max(slowest, taken / weight_);
  if (is_preparing()) preparation_ += taken;
  if (was_run) note_run(taken);
}

void CallLimits::note_run(Wait taken) {
  if (++runs_ == 1) {
    if (signature_) compiled_.insert(*signature_);
    first_run_ = taken;
    const Wait preparation = std::exchange(preparation_, {});
    compiling_ = weight_ < 2 && preparation >= least_time_compiling ? preparation : Wait{};
    time_compiling_ += compiling_;
  } else if (runs_ == 2 && compiling_ < least_runs_compiling * taken) {
    // It is the kernel that is slow.
    time_compiling_ -= compiling_;
  }
}

}  // namespace kerncheck
