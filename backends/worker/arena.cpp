#include "backends/worker/arena.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "backends/worker/repeated_word.hpp"
#include "backends/worker/sparse_strides.hpp"
#include "core/enum_table.hpp"
#include "ops/case_text.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

std::array<std::byte, 16> repeated(uint16_t word) {
  std::array<std::byte, 16> bytes{};
  for (size_t i = 0; i < bytes.size(); i += sizeof word) std::memcpy(&bytes[i], &word, sizeof word);
  return bytes;
}

/// Calls `visit(first byte, count)` on stretches of memory that together are a written tensor's elements.
template <class Visit>
void for_each_run(const TensorView& tensor, Visit visit) {
  const int64_t size = size_of(tensor.dtype);
  const int64_t count = element_count(tensor.shape);
  if (spanned_elements(tensor.shape, tensor.strides) == count) return visit(tensor.data, count * size);
  for_each_offset(tensor.shape, tensor.strides,
                  [&](int64_t /*index*/, int64_t offset) { visit(tensor.data + offset * size, size); });
}

}  // namespace

static_assert(tensor_slots == role_count);

Arena::Arena() : file_(make_memory_file("kerncheck-arena")) {}

Case Arena::stored_form(const Case& problem) const {
  return paging_ && paging_->may_be_sparse ? with_gaps_closed(problem).value_or(problem) : problem;
}

ArenaLayout Arena::layout_of(const Case& problem) const {
  return paging_ ? ArenaLayout(stored_form(problem), *paging_) : ArenaLayout(problem, shifts_);
}

void Arena::lay_out(const Case& problem) {
  problem_ = problem;
  stored_ = stored_form(problem);
  layout_ = paging_ ? ArenaLayout(stored_, *paging_) : ArenaLayout(problem, shifts_);
  page_plan_offset_.reset();
  const int64_t size = layout_->size + (paging_ ? page_plan_bytes : 0);
  // What a far larger case has left would otherwise lie beside this one's workspace.
  constexpr int64_t most_unused_bytes = int64_t{1} << 30;
  if (backed_bytes_ > size + most_unused_bytes) {
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, size, backed_bytes_ - size);
    backed_bytes_ = size;
  }
  grow_to(size);
  if (paging_) write_page_plan();
}

void Arena::grow_to(int64_t size) {
  backed_bytes_ = std::max(backed_bytes_, size);
  if (size <= std::ssize(mapping_.bytes())) return;
  if (ftruncate(file_.get(), size) != 0) throw_errno("cannot grow shared memory");
  mapping_ = Mapping(file_.get(), size);
}

TensorView Arena::view(Role role, std::byte* base) const {
  return view_of(stored_, role, base + layout_->zones[role].first_element);
}

uint16_t Arena::guard_word(const Case& problem, Role role) {
  using enum DType;
  // In a float's highest 16 bits: all of the exponent's, and not the one after them.
  static constexpr EnumTable<DType, uint16_t> signalling{{{f16, 0x7D01},
                                                          {bf16, 0x7F81},
                                                          {f32, 0x7F81},
                                                          {f64, 0x7FF1},
                                                          {c32, 0x7D01},
                                                          {c64, 0x7F81},
                                                          {c128, 0x7FF1},
                                                          {i8, 0x7F81},
                                                          {u8, 0x7F81},
                                                          {i32, 0x7F81},
                                                          {f8e4m3, 0x7F7F},
                                                          {f8e5m2, 0x7F7F}}};
  const DType dtype = dtype_of(problem, role);
  // One byte has few NaNs, so only the sign tells the output's guard from the others.
  if (is_fp8(dtype)) return signalling[dtype] | (role == output_role(problem.op) ? 0x8080U : 0U);
  return signalling[dtype] + static_cast<uint16_t>(role);
}

void Arena::write_frame(std::byte* base, const Operands& operands) const {
  const Roles roles = roles_of(problem_);
  for (const Role role : roles) {
    const ArenaLayout::Zone& zone = layout_->zones[role];
    fill_with_word({base + zone.begin, base + zone.end}, guard_word(problem_, role));
  }
  const TensorView output = view(output_role(problem_.op), base);
  for_each_run(output, [](std::byte* first, int64_t bytes) {
    fill_with_word({first, first + bytes}, output_poison_word);
  });
  for (const Role role : roles) {
    const bool is_overlaid = role == Role::y && is_in_place(problem_);
    if (!operands[role].empty() && !is_overlaid) write_values(view(role, base), operands[role]);
  }
}

void Arena::load(const Operands& operands) {
  std::byte* base = mapping_.bytes().data();
  write_frame(base, operands);
  before_.assign(base, base + layout_->size);
}

Series Arena::load_series(std::span<const Operands* const> inputs) {
  Series series{.arena_bytes = layout_->size, .results = next_base(layout_->size + page_plan_bytes)};
  std::vector<std::pair<const Operands*, int64_t>> frames;
  for (const Operands* operands : inputs) {
    auto frame = std::ranges::find(frames, operands, &decltype(frames)::value_type::first);
    if (frame == frames.end())
      frame = frames.emplace(frame, operands, std::exchange(series.results, series.results + layout_->size));
    series.frames.push_back(frame->second);
  }
  grow_to(series.file_bytes());
  for (const auto& [operands, place] : frames) write_frame(&bytes()[place], *operands);
  series.set_latest_call(bytes(), 0);
  series.set_has_results(bytes(), true);
  return series;
}

void Arena::copy_writable_tensors(std::byte* from, std::byte* to) const {
  const auto copy_run = [&](const std::byte* first, int64_t bytes) { std::memcpy(to + (first - from), first, bytes); };
  for_each_run(view(output_role(problem_.op), from), copy_run);
  // The complex side covers the real side's padding too.
  if (is_in_place(problem_)) for_each_run(view(Role::x, from), copy_run);
}

Arena::Collected Arena::collect() {
  std::byte* base = mapping_.bytes().data();
  // With the permitted writes copied into the snapshot, any difference that remains is a memory fault.
  copy_writable_tensors(base, before_.data());
  std::optional<MemoryFault> change = first_change(before_.data(), base);
  return {read_values(view(output_role(problem_.op), base)), change ? std::move(change) : page_fault()};
}

Arena::Collected Arena::collect(const Series& series, int64_t call) {
  std::byte* frame = &bytes()[series.frames[call]];
  if (call == series.latest_call(bytes())) {
    before_.assign(frame, frame + layout_->size);
    return collect();
  }
  std::byte* result = &bytes()[series.result_place(call)];
  Values output = read_values(view(output_role(problem_.op), result));
  // Here they are undone instead, as later calls may have had the same frame.
  copy_writable_tensors(frame, result);
  return {std::move(output), first_change(frame, result)};
}

std::optional<MemoryFault> Arena::first_change(std::byte* before, std::byte* after) const {
  if (std::memcmp(before, after, layout_->size) == 0) return std::nullopt;
  const int64_t byte = std::mismatch(before, before + layout_->size, after).first - before;
  const Roles roles = roles_of(problem_);
  const Role role = is_in_place(problem_) ? Role::y
                                          : *std::ranges::find_if(roles.begin(), roles.end() - 1,
                                                                  [&](Role r) { return byte < layout_->zones[r].end; });
  const TensorView now = view(role, after);
  const int64_t distance = after + byte - now.data;

  std::optional<Dims> hit;
  for_each_element(now.shape, [&](int64_t /*index*/, const Dims& at) {
    if (!hit && distance >= 0 && offset_of(at, now.strides) == distance / size_of(now.dtype)) hit = at;
  });
  if (hit) {
    const auto text = [&](const TensorView& v) { return scalar_text(load_element(v.dtype, v.address(*hit)), v.dtype); };
    return MemoryFault{FindingKind::input_modified,
                       fmt::format("the input {}[{}] changed from {} to {}", tensor_name(problem_, role),
                                   fmt::join(*hit, ","), text(view(role, before)), text(now))};
  }
  return stray_write(role, &bytes()[byte]);
}

bool Arena::holds_output_poison(DType dtype, const std::byte* element) {
  return std::memcmp(element, repeated(output_poison_word).data(), size_of(dtype)) == 0;
}

bool Arena::is_output_poison(DType dtype, Scalar value) {
  const auto poison = repeated(output_poison_word);
  // A byte has either half of the word, by its address.
  return value == load_element(dtype, poison.data()) ||
         (size_of(dtype) == 1 && value == load_element(dtype, &poison[1]));
}

}  // namespace kerncheck
