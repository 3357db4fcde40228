#pragma once

#include <functional>
#include <span>

#include "backends/worker/host/device_pages.hpp"
#include "backends/worker/host/mirror.hpp"
#include "backends/worker/host/staging.hpp"
#include "backends/worker/posix.hpp"
#include "backends/worker/protocol.hpp"
#include "backends/worker/series.hpp"
#include "backends/worker/timing_order.hpp"
#include "reports/records/description.hpp"

namespace kerncheck {

/// The memory of a plugin's calls: the arena, or its copy on the device, and a guarded workspace.
class CallMemory {
 public:
  /// The arena itself, or a block of the same size that holds zeros and that the harness never sees.
  enum class Tensors { shared, own };

  /// Throws BackendUnavailable if there is no such device.
  CallMemory(Memory kind, Tensors tensors);

  [[nodiscard]] GuardPages guard_pages() const;
  /// With a `page_plan`, which only the arena itself can have, the tensors and the workspace lie between unmapped
  /// pages.
  void map_arena(size_t size, std::optional<int64_t> page_plan);
  /// The first element of a tensor, if the arena was mapped with a page plan.
  [[nodiscard]] std::byte* paged_tensor(Role role) const;
  [[nodiscard]] bool is_paged() const { return is_paged_; }
  /// When the plan has been released, or was never made.
  void end_plan();
  [[nodiscard]] int64_t arena_bytes() const { return arena_bytes_; }
  /// Where the plugin sees each of these tensors of the arena, which reach from the first element to the last.
  std::vector<std::byte*> place(const std::vector<Extent>& tensors);
  std::byte* reserve_workspace(size_t size);
  [[nodiscard]] void* stream() const { return device_->stream(); }
  void attach_thread() const { device_->attach_thread(); }

  /// Copy the arena to the plugin's device and back, if it has one. They wait for the device.
  void upload();
  void download();
  /// Poisons the workspace, and brings the arena to the device with its guards, unless it is `resident` there.
  void before_run(bool resident = false);
  /// Once the device is idle: brings the arena back. Returns whether the workspace's guards are intact.
  bool after_run(bool resident = false);
  /// Has the device run the batch at a place in the arena's file, if it can.
  void run_passes(int64_t place) const;
  [[nodiscard]] Traffic take_traffic() { return device_->take_traffic(); }
  /// What a run spent on moving the arena.
  [[nodiscard]] double copy_seconds() const { return copy_seconds_; }
  void synchronize() { device_->synchronize(); }
  /// False once an error, such as an illegal address, has spoiled the device for this process.
  [[nodiscard]] bool is_usable();
  [[nodiscard]] bool has_met_illegal_address() { return device_->has_met_illegal_address(); }

  /// A kernel may have written before it refused. After a failure nothing is looked at.
  enum class CallEnd { ok, refused, failed };
  struct SeriesEnd {
    bool is_workspace_intact = true;
    /// Whether calls were made after the one that the series ends with. What those said no longer counts.
    bool has_gone_past = false;
  };
  /// Makes the series' calls, each of which has waited for the device unless it failed. The series ends with the first
  /// that is not ok, has left the workspace or has strayed onto an unmapped page.
  SeriesEnd run_series(const Series& series, const std::function<CallEnd()>& call);

  CallClock& clock();
  /// Makes the order's calls. It stops at one that returns false.
  TimedCalls time_calls(const TimingOrder& order, const std::function<bool()>& call);

 private:
  struct Allocation {
    std::shared_ptr<std::byte> data;
    size_t capacity = 0;
  };

  std::byte* reserve(Allocation& allocation, size_t size);
  [[nodiscard]] bool is_paged_on_host() const { return is_paged_ && !mirrors_arena_; }
  [[nodiscard]] std::vector<Staging::Piece> mirrored_pieces() const;
  void mirror_pages(int64_t page_plan);
  /// Where the plugin sees these bytes of the arena.
  [[nodiscard]] std::byte* address_of(Extent bytes) const;
  /// The start of the arena's file, with at least so many bytes.
  std::span<std::byte> mapped_file(int64_t bytes);
  void poison_workspace();
  SeriesEnd run_series_on_host(const Series& series, std::span<std::byte> file, const std::function<CallEnd()>& call);
  SeriesEnd run_series_on_device(const Series& series, std::span<std::byte> file, const std::function<CallEnd()>& call);
  void load_inputs(const TimingOrder& order, const std::byte* frame);
  void copy_output(Extent output, std::byte* copy);

  Tensors tensors_;
  bool mirrors_arena_;
  /// Whether allocations end with their tensors, in place of guards, for a tool that checks every access.
  bool is_exact_;
  bool is_paged_ = false;
  int64_t page_plan_ = 0;
  TensorEnd unmapped_at_ = TensorEnd::end;
  std::unique_ptr<DeviceMemory> device_;
  /// Once it has been needed.
  std::unique_ptr<CallClock> clock_;
  Mapping mapping_;
  std::span<std::byte> arena_;
  int64_t arena_bytes_ = 0;
  /// None if the plugin works on the arena itself.
  std::vector<Mirror> mirrors_;
  std::vector<Allocation> mirror_allocations_;
  /// By slot.
  std::array<DevicePages, tensor_slots + 1> device_pages_;
  ByRole<std::byte*> paged_tensors_;
  Allocation workspace_allocation_;
  std::span<std::byte> workspace_;
  /// Before the workspace, and after it.
  std::array<std::span<std::byte>, 2> workspace_guards_;
  Staging staging_;
  double copy_seconds_ = 0;
  /// The arena with the frames behind it.
  Mapping file_;
  Allocation series_allocation_;
  Allocation evictor_;
};

}  // namespace kerncheck
