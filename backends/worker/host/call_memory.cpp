#include "backends/worker/host/call_memory.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "backends/worker/host/guard_pages.hpp"
#include "backends/worker/host/shared_library.hpp"
#include "backends/worker/host/workspace_bytes.hpp"
#include "backends/worker/locate.hpp"
#include "backends/worker/passes/runner_entry.hpp"
#include "core/errors.hpp"

namespace kerncheck {
namespace {

constexpr size_t usual_workspace_guard_bytes = 4096;

class HostClock : public CallClock {
 public:
  void warm(std::span<const std::byte> bytes) override {
    constexpr size_t line_bytes = 64;
    const volatile std::byte* first = bytes.data();
    for (size_t at = 0; at < bytes.size(); at += line_bytes) {
      [[maybe_unused]] const std::byte read = first[at];
    }
  }
  void start() override { started_ = std::chrono::steady_clock::now(); }
  double stop() override { return seconds_since(started_); }

 private:
  std::chrono::steady_clock::time_point started_;
};

class HostMemory : public DeviceMemory {
 public:
  std::shared_ptr<std::byte> allocate(size_t size) override {
    constexpr std::align_val_t alignment{base_alignment};
    return {static_cast<std::byte*>(operator new(size, alignment)),
            [](std::byte* p) { operator delete(p, alignment); }};
  }
  void fill(std::byte* device, std::byte value, size_t size) override { std::fill_n(device, size, value); }
  void upload(std::byte* device, const std::byte* host, size_t size) override { std::memcpy(device, host, size); }
  void download(std::byte* host, const std::byte* device, size_t size) override { std::memcpy(host, device, size); }
  void copy(std::byte* to, const std::byte* from, size_t size) override { std::copy_n(from, size, to); }
  void synchronize() override {}
  void* stream() override { return nullptr; }
  void attach_thread() noexcept override {}
  std::unique_ptr<CallClock> make_clock() override { return std::make_unique<HostClock>(); }
};

std::unique_ptr<DeviceMemory> load_cuda_memory() {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("cuda-memory.so");
  if (!std::filesystem::exists(path)) {
    throw BackendUnavailable("it asks for CUDA memory, but kerncheck was built without the CUDA toolkit");
  }
  const SharedLibrary module = open_shared_library(path);
  if (module.handle == nullptr) throw BackendUnavailable(module.error);
  void* make = dlsym(module.handle, "kerncheck_make_cuda_memory");
  if (make == nullptr) throw BackendUnavailable(dlerror());
  return std::unique_ptr<DeviceMemory>(reinterpret_cast<decltype(&kerncheck_make_cuda_memory)>(make)());
}

bool is_told_to_allocate_exactly() {
  const char* setting = std::getenv(exact_allocations_variable);
  return setting != nullptr && std::string_view(setting) == "1";
}

/// One for each tensor, from the boundary before it so that its alignment stays. An in-place transform's two share one.
std::vector<Extent> exact_extents(std::vector<Extent> tensors) {
  std::ranges::sort(tensors, {}, &Extent::begin);
  std::vector<Extent> extents;
  for (const auto& [begin, end] : tensors) {
    const int64_t base = begin - begin % base_alignment;
    if (extents.empty() || base > extents.back().end) extents.push_back({base, end});
    extents.back().end = std::max(extents.back().end, end);
  }
  return extents;
}

}  // namespace

CallMemory::CallMemory(Memory kind, Tensors tensors)
    : tensors_(tensors),
      mirrors_arena_(kind != Memory::host && tensors == Tensors::shared),
      is_exact_(kind != Memory::host && is_told_to_allocate_exactly()),
      device_(kind != Memory::host ? load_cuda_memory() : std::make_unique<HostMemory>()) {}

std::byte* CallMemory::reserve(Allocation& allocation, size_t size) {
  if (is_exact_ ? !allocation.data || size != allocation.capacity : size > allocation.capacity) {
    allocation = {};  // The old one goes first: both may not fit.
    allocation = {device_->allocate(size), size};
  }
  return allocation.data.get();
}

GuardPages CallMemory::guard_pages() const {
  const auto on_host = parse_name<GuardPages>("guard_pages", kerncheck_pages_reach());
  if (!mirrors_arena_ || on_host == GuardPages::none) return on_host;
  // A device cannot go on after a read in a gap, which an honest kernel may make.
  return is_exact_ || device_->page_bytes() == 0 ? GuardPages::none : GuardPages::narrow;
}

void CallMemory::map_arena(size_t size, std::optional<int64_t> page_plan) {
  arena_bytes_ = static_cast<int64_t>(size);
  if (clock_) clock_->begin_plan();
  if (tensors_ == Tensors::own) return;
  is_paged_ = page_plan && guard_pages() != GuardPages::none;
  page_plan_ = page_plan.value_or(0);
  if (is_paged_on_host()) {
    if (const int error = kerncheck_pages_open(*page_plan); error != 0)
      throw std::system_error(error, std::generic_category(), "cannot map the tensors");
    for (const Role role : all_of_enum<Role>())
      paged_tensors_[role] = static_cast<std::byte*>(kerncheck_pages_tensor(static_cast<int>(role)));
    return;
  }
  if (size > mapping_.bytes().size()) mapping_ = Mapping(worker_arena_descriptor, size);
  arena_ = mapping_.bytes().first(size);
  if (is_paged_) mirror_pages(*page_plan);
}

void CallMemory::mirror_pages(int64_t page_plan) {
  PagePlan plan;
  if (pread(worker_arena_descriptor, &plan, sizeof plan, page_plan) != sizeof plan)
    throw_errno("cannot read page_plan");
  unmapped_at_ = plan.unmapped_at;
  mirrors_.clear();
  std::array<std::byte*, tensor_slots> copies{};
  for (int slot = 0; slot < tensor_slots; ++slot) {
    if (plan.tensors[slot].slot != slot) continue;
    const PageRun& run = plan.tensors[slot].runs[0];
    copies[slot] = device_pages_[slot].place(*device_, run.bytes, unmapped_at_);
    mirrors_.push_back({{run.byte_offset, run.byte_offset + run.bytes}, copies[slot]});
  }
  for (const Role role : all_of_enum<Role>()) {
    const PagedTensor& tensor = plan.tensors[static_cast<size_t>(role)];
    if (tensor.slot != no_slot) paged_tensors_[role] = copies.at(tensor.slot) + tensor.first;
  }
}

std::byte* CallMemory::paged_tensor(Role role) const { return paged_tensors_[role]; }

void CallMemory::end_plan() {
  if (is_paged_on_host()) kerncheck_pages_close();
  // So that it does not lie beside the tensors of a later case.
  constexpr size_t most_kept_workspace = size_t{1} << 30U;
  if (workspace_allocation_.capacity > most_kept_workspace) workspace_allocation_ = {};
}

std::vector<std::byte*> CallMemory::place(const std::vector<Extent>& tensors) {
  if (mirrors_arena_ || tensors_ == Tensors::own) {
    const std::vector<Extent> extents = is_exact_ ? exact_extents(tensors) : std::vector{Extent{0, arena_bytes_}};
    mirrors_.resize(extents.size());
    mirror_allocations_.resize(extents.size());
    for (size_t i = 0; i < extents.size(); ++i) {
      mirrors_[i] = {extents[i], reserve(mirror_allocations_[i], extents[i].size())};
      if (tensors_ == Tensors::own) device_->fill(mirrors_[i].copy, std::byte{}, mirrors_[i].size());
    }
  }
  std::vector<std::byte*> addresses(tensors.size());
  std::ranges::transform(tensors, addresses.begin(), [&](Extent tensor) { return address_of(tensor); });
  return addresses;
}

std::byte* CallMemory::address_of(Extent bytes) const {
  if (mirrors_.empty()) return arena_.data() + bytes.begin;
  for (const auto& [extent, copy] : mirrors_) {
    if (extent.begin <= bytes.begin && bytes.end <= extent.end) return copy + (bytes.begin - extent.begin);
  }
  throw InputError("byte " + std::to_string(bytes.begin) + " of the arena is in no tensor");
}

std::byte* CallMemory::reserve_workspace(size_t size) {
  if (size > size_t{1} << 48U)
    throw std::runtime_error("prepare asked for " + std::to_string(size) + " bytes of workspace");
  if (is_paged_on_host()) {
    void* workspace = kerncheck_pages_workspace(static_cast<int64_t>(size));
    if (workspace == nullptr) throw_errno("cannot map " + std::to_string(size) + " bytes of workspace");
    return static_cast<std::byte*>(workspace);
  }
  size_t before = is_exact_ ? 0 : usual_workspace_guard_bytes;
  size_t after = before;
  if (is_paged_) {
    (unmapped_at_ == TensorEnd::start ? before : after) = 0;
    after += next_base(static_cast<int64_t>(size)) - size;
  }
  const size_t total = before + size + after;
  std::byte* first = is_paged_ ? device_pages_[workspace_slot].place(*device_, total, unmapped_at_)
                               : reserve(workspace_allocation_, total);
  workspace_ = {first + before, size};
  workspace_guards_ = {{{first, before}, {first + before + size, after}}};
  return workspace_.data();
}

std::vector<Staging::Piece> CallMemory::mirrored_pieces() const {
  std::vector<Staging::Piece> pieces;
  for (const Mirror& mirror : mirrors_) {
    if (mirrors_arena_) pieces.push_back({arena_.data() + mirror.extent.begin, mirror.copy, mirror.size()});
  }
  return pieces;
}

void CallMemory::upload() {
  staging_.upload(*device_, mirrored_pieces());
  device_->synchronize();
}

void CallMemory::download() {
  device_->synchronize();
  staging_.download(*device_, mirrored_pieces());
}

void CallMemory::poison_workspace() {
  for (const std::span<std::byte> guard : workspace_guards_) device_->fill(guard.data(), workspace_guard, guard.size());
  device_->fill(workspace_.data(), workspace_poison, workspace_.size());
}

void CallMemory::before_run(bool resident) {
  if (is_paged_on_host()) return kerncheck_pages_before_run();
  poison_workspace();
  const auto start = std::chrono::steady_clock::now();
  resident ? device_->synchronize() : upload();
  copy_seconds_ = mirrors_arena_ ? seconds_since(start) : 0;
}

bool CallMemory::after_run(bool resident) {
  if (is_paged_on_host()) return kerncheck_pages_workspace_overrun() == 0;
  const auto start = std::chrono::steady_clock::now();
  std::vector<Staging::Piece> pieces = resident ? std::vector<Staging::Piece>{} : mirrored_pieces();
  std::array<std::byte, 2 * usual_workspace_guard_bytes + base_alignment> guards{};
  const auto [before, after] = workspace_guards_;
  pieces.push_back({guards.data(), before.data(), before.size()});
  pieces.push_back({guards.data() + before.size(), after.data(), after.size()});
  std::erase_if(pieces, [](const Staging::Piece& piece) { return piece.size == 0; });
  staging_.download(*device_, pieces);
  if (mirrors_arena_) copy_seconds_ += seconds_since(start);
  return std::ranges::count(guards, workspace_guard) == std::ssize(before) + std::ssize(after);
}

void CallMemory::run_passes(int64_t place) const {
  static const auto entry = [] {
    const char* path = std::getenv(device_passes_variable);
    void* module = path != nullptr && *path != '\0' ? dlopen(path, RTLD_NOW) : nullptr;
    return reinterpret_cast<decltype(&kerncheck_run_passes)>(module != nullptr ? dlsym(module, "kerncheck_run_passes")
                                                                               : nullptr);
  }();
  if (!mirrors_arena_ || is_exact_ || entry == nullptr) return;
  std::vector<passes::ArenaCopy> copies(mirrors_.size());
  std::ranges::transform(mirrors_, copies.begin(), [](const Mirror& mirror) {
    return passes::ArenaCopy{mirror.extent.begin, mirror.extent.end, reinterpret_cast<uintptr_t>(mirror.copy)};
  });
  entry(place, copies.data(), std::ssize(copies));
}

bool CallMemory::is_usable() {
  try {
    device_->synchronize();
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

std::span<std::byte> CallMemory::mapped_file(int64_t bytes) {
  if (bytes > std::ssize(file_.bytes())) file_ = Mapping(worker_arena_descriptor, bytes);
  return file_.bytes();
}

void CallMemory::load_inputs(const TimingOrder& order, const std::byte* frame) {
  for (const Extent input : order.inputs) device_->upload(address_of(input), frame + input.begin, input.size());
  if (order.evict_bytes > 0 || order.inputs.empty()) return;
  // The copies have pushed some of the tensors out of the nearest caches.
  const auto touch = [&](Extent tensor) {
    if (tensor.size() > 0) clock().warm({address_of(tensor), static_cast<size_t>(tensor.size())});
  };
  touch(order.output);
  std::ranges::for_each(order.inputs, touch);
}

void CallMemory::copy_output(Extent output, std::byte* copy) {
  if (output.size() == 0) return;
  // The end comes first, or a thread that is still writing could stay ahead of the copy.
  constexpr int64_t end_bytes = 1024;
  const int64_t rest = std::max<int64_t>(0, output.size() - end_bytes);
  device_->download(copy + rest, address_of(output) + rest, output.size() - rest);
  if (rest > 0) device_->download(copy, address_of(output), rest);
}

CallClock& CallMemory::clock() {
  if (!clock_) clock_ = device_->make_clock();
  return *clock_;
}

TimedCalls CallMemory::time_calls(const TimingOrder& order, const std::function<bool()>& call) {
  if (is_paged_) throw InputError("a case with a page_plan cannot be timed");
  if (order.reload) before_run();
  std::byte* file = mapped_file(order.file_bytes).data();
  TimedCalls timed;
  // So that the heap stays as the kernel left it.
  timed.seconds.reserve(order.calls.size());
  timed.differing.reserve(order.calls.size());
  for (const auto& [frame, expected] : order.calls) {
    std::byte* kept = file + order.kept + std::ssize(timed.differing) * order.output.size();
    load_inputs(order, file + frame);
    if (order.evict_bytes > 0) device_->fill(reserve(evictor_, order.evict_bytes), std::byte{}, order.evict_bytes);
    clock().start();
    if (!call()) {
      clock().cancel();
      break;
    }
    const double seconds = clock().stop();
    copy_output(order.output, kept);
    if (std::memcmp(kept, file + expected, order.output.size()) != 0) timed.differing.push_back(timed.seconds.size());
    timed.seconds.push_back(seconds);
  }
  return timed;
}

}  // namespace kerncheck
