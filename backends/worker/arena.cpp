#include "backends/worker/arena.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/enum_table.hpp"
#include "ops/case_text.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

/// Wide enough that a stray row or tile lands in it, and cheap to fill and compare for every call.
constexpr int64_t guard_bytes = 4096;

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

int64_t spanned_bytes(const Case& problem, Role role) {
  return spanned_elements(shape_of(problem, role), strides_of(problem, role)) * size_of(dtype_of(problem, role));
}

}  // namespace

ArenaLayout::ArenaLayout(const Case& problem, const ByRole<int64_t>& shifts) {
  for (const Role role : roles_of(problem)) {
    Zone& zone = zones[role];
    zone.begin = is_in_place(problem) ? 0 : size;
    const int64_t base = zone.begin + guard_bytes + shifts[is_in_place(problem) ? Role::x : role];
    zone.first_element = base + problem.storage[role].offset * size_of(dtype_of(problem, role));
    const int64_t end = zone.first_element + spanned_bytes(problem, role) + guard_bytes;
    size = zone.end = std::max(size, next_base(end));
  }
}

Arena::Arena() : file_(make_memory_file("kerncheck-arena")) {}

void Arena::lay_out(const Case& problem) {
  problem_ = problem;
  grow_to(layout_.emplace(problem, shifts_).size);
}

void Arena::grow_to(int64_t size) {
  if (size <= std::ssize(mapping_.bytes())) return;
  if (ftruncate(file_.get(), size) != 0) throw_errno("cannot grow shared memory");
  mapping_ = Mapping(file_.get(), size);
}

TensorView Arena::view(Role role, std::byte* base) const {
  return view_of(problem_, role, base + layout_->zones[role].first_element);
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
                                                          {i32, 0x7F81}}};
  return signalling[dtype_of(problem, role)] + static_cast<uint16_t>(role);
}

std::vector<TensorView> Arena::writable_views(std::byte* base) const {
  std::vector<TensorView> views{view(output_role(problem_.op), base)};
  // The complex side covers the real side's padding too.
  if (is_in_place(problem_)) views.push_back(view(Role::x, base));
  return views;
}

void Arena::load(const Operands& operands) {
  std::byte* base = mapping_.bytes().data();
  const std::vector<Role> roles = roles_of(problem_);
  for (const Role role : roles) {
    const ArenaLayout::Zone& zone = layout_->zones[role];
    const auto guard = repeated(guard_word(problem_, role));
    for (int64_t at = zone.begin; at < zone.end; at += std::ssize(guard)) std::ranges::copy(guard, base + at);
  }
  const TensorView output = view(output_role(problem_.op), base);
  const auto poison = repeated(output_poison_word);

  for_each_run(output, [&](std::byte* first, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += std::ssize(poison))
      std::memcpy(first + at, poison.data(), std::min(bytes - at, std::ssize(poison)));
  });
  for (const Role role : roles) {
    const bool is_overlaid = role == Role::y && is_in_place(problem_);
    if (!operands[role].empty() && !is_overlaid) write_values(view(role, base), operands[role]);
  }
  before_.assign(base, base + layout_->size);
}

std::pair<Values, std::optional<MemoryFault>> Arena::collect() {
  std::byte* base = mapping_.bytes().data();
  Values output = read_values(view(output_role(problem_.op), base));
  // With the permitted writes copied into the snapshot, any difference that remains is a memory fault.
  for (const TensorView& tensor : writable_views(base)) {
    for_each_run(tensor,
                 [&](const std::byte* first, int64_t bytes) { std::memcpy(&before_[first - base], first, bytes); });
  }
  if (std::memcmp(before_.data(), base, before_.size()) == 0) return {std::move(output), std::nullopt};
  return {std::move(output), explain_change(std::mismatch(before_.begin(), before_.end(), base).second - base)};
}

MemoryFault Arena::explain_change(int64_t byte) {
  std::byte* base = mapping_.bytes().data();
  const std::vector<Role> roles = roles_of(problem_);
  const Role role = is_in_place(problem_)
                        ? Role::y
                        : *std::ranges::find_if(roles, [&](Role r) { return byte < layout_->zones[r].end; });
  const TensorView now = view(role, base);
  const int64_t element = element_at(role, base + byte);

  std::optional<Dims> hit;
  for_each_element(now.shape, [&](int64_t /*index*/, const Dims& at) {
    if (!hit && offset_of(at, now.strides) == element) hit = at;
  });
  if (hit) {
    const auto text = [&](const TensorView& v) { return scalar_text(load_element(v.dtype, v.address(*hit)), v.dtype); };
    return {FindingKind::input_modified,
            fmt::format("the input {}[{}] changed from {} to {}", name_of(role), fmt::join(*hit, ","),
                        text(view(role, before_.data())), text(now))};
  }
  return stray_write(role, base + byte);
}

int64_t Arena::element_at(Role role, const std::byte* address) const {
  const int64_t size = size_of(dtype_of(problem_, role));
  const int64_t distance = address - view(role).data;
  return distance >= 0 ? distance / size : -((size - 1 - distance) / size);
}

MemoryFault Arena::stray_write(Role role, const std::byte* address) const {
  const int64_t element = element_at(role, address);
  const int64_t span = spanned_elements(shape_of(problem_, role), strides_of(problem_, role));
  std::string_view place = "in a gap between its strides";
  if (element < 0 || element >= span) place = element < 0 ? "before its start" : "past its end";
  return {FindingKind::out_of_bounds,
          fmt::format("a write at element {} of {}, {} (it spans {} elements)", element, name_of(role), place, span)};
}

bool Arena::holds_output_poison(DType dtype, const std::byte* element) {
  return std::memcmp(element, repeated(output_poison_word).data(), size_of(dtype)) == 0;
}

Scalar Arena::output_poison(DType dtype) { return load_element(dtype, repeated(output_poison_word).data()); }

}  // namespace kerncheck
