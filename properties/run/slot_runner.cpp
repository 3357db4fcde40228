#include "properties/run/slot_runner.hpp"

namespace kerncheck {

SlotRunner::SlotRunner(std::deque<TrialRunner>& devices, int64_t jobs, SlotRange slots, const CaseSource& source)
    : trial_runner_(devices.front()),
      command_(trial_runner_.backend().command()),
      timeout_(trial_runner_.backend().timeout()),
      slots_(slots),
      source_(source) {
  const int64_t count = devices.size() > 1 ? std::ssize(devices) : jobs;
  for (int64_t i = 0; count > 1 && i < count; ++i) {
    Lane& lane = lanes_.emplace_back();
    if (devices.size() > 1) lane.device = &devices[i];
    const SlotRange own{slots.first + i * slots.step, slots.end, slots.step * count};
    lane.thread = std::jthread([this, &lane, own](const std::stop_token& stop) { work(lane, own, stop); });
  }
}

std::unique_lock<std::mutex> SlotRunner::Lane::lock_device() {
  const std::scoped_lock queue(turnstile);
  return std::unique_lock(device_mutex);
}

void SlotRunner::work(Lane& lane, SlotRange slots, const std::stop_token& stop) const {
  try {
    if (lane.device != nullptr) {
      run_lane(lane, *lane.device, slots, stop);
    } else {
      Backend backend(command_, timeout_);
      TrialRunner trial_runner = trial_runner_.alike(backend);
      run_lane(lane, trial_runner, slots, stop);
    }
  } catch (...) {
    const std::scoped_lock lock(lane.mutex);
    lane.error = std::current_exception();
    lane.changed.notify_all();
  }
  // A worker dies with the thread that started it, which would look like a crash to the next experiment.
  const std::unique_lock device = lane.lock_device();
  if (lane.device != nullptr) lane.device->backend().refresh_worker();
}

void SlotRunner::run_lane(Lane& lane, TrialRunner& trial_runner, SlotRange slots, const std::stop_token& stop) const {
  // Enough to go on while another lane is in a long case.
  constexpr size_t most_ahead = 400;
  for (int64_t slot = slots.first; slot < slots.end && !stop.stop_requested(); slot += slots.step) {
    std::unique_lock device = lane.lock_device();
    SlotRun run = source_.run(trial_runner, slot);
    device.unlock();
    std::unique_lock lock(lane.mutex);
    lane.ready.push_back(std::move(run));
    lane.changed.notify_all();
    lane.changed.wait(lock, stop, [&] { return lane.ready.size() < most_ahead; });
  }
  const std::unique_lock device = lane.lock_device();
  lane.statistics = trial_runner.backend().statistics();
}

std::optional<int64_t> SlotRunner::next_slot() const {
  return slots_.first < slots_.end ? std::optional(slots_.first) : std::nullopt;
}

SlotRun SlotRunner::take() {
  const int64_t slot = std::exchange(slots_.first, slots_.first + slots_.step);
  if (lanes_.empty()) return source_.run(trial_runner_, slot);
  Lane& lane = lanes_.front();
  lanes_.splice(lanes_.end(), lanes_, lanes_.begin());
  std::unique_lock lock(lane.mutex);
  lane.changed.wait(lock, [&] { return !lane.ready.empty() || lane.error; });
  if (lane.ready.empty()) std::rethrow_exception(lane.error);
  SlotRun run = std::move(lane.ready.front());
  lane.ready.pop_front();
  lane.changed.notify_all();
  lock.unlock();
  // What a run counts must not depend on how far ahead a lane was.
  return source_.is_outdated(run) ? source_.run(borrow().trial_runner, slot) : std::move(run);
}

SlotRunner::Loan SlotRunner::borrow() {
  if (lanes_.empty() || lanes_.back().device == nullptr) return {trial_runner_};
  return {*lanes_.back().device, lanes_.back().lock_device()};
}

std::map<std::string, int64_t> SlotRunner::finish() {
  if (lanes_.empty()) return trial_runner_.backend().statistics();
  for (Lane& lane : lanes_) lane.thread.request_stop();
  std::map<std::string, int64_t> statistics;
  for (Lane& lane : lanes_) {
    lane.thread.join();
    for (const auto& [name, value] : lane.statistics) statistics[name] += value;
  }
  return statistics;
}

}  // namespace kerncheck
