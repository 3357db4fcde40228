#pragma once

#include "backends/worker/arena_layout.hpp"
#include "backends/worker/posix.hpp"
#include "backends/worker/series.hpp"
#include "core/tensor.hpp"
#include "reports/records/finding.hpp"

namespace kerncheck {

/// A change to memory that the kernel had no right to write.
struct MemoryFault {
  FindingKind kind;
  std::string message;
};

/// A read just outside a tensor, which shows only while that end of it meets an unmapped page.
struct EdgeRead {
  /// Nothing for the workspace.
  std::optional<Role> role;
  TensorEnd end = TensorEnd::end;
};

/// An access to an unmapped page.
struct StrayAccess {
  std::string message;
  /// It only read, and where a guard zone would be. If it used what it read, the wrong output tells more.
  bool is_near_read = false;
  /// Also if it then wrote there, as a store does that keeps the lanes that it has no values for.
  std::optional<EdgeRead> edge_read;
  /// The lines of a stack log for the thread that made it, if the worker keeps one.
  std::string stack;
};

/// The memory that the harness shares with a worker.
class Arena {
 public:
  Arena();

  [[nodiscard]] int descriptor() const { return file_.get(); }

  /// Makes room for a case. The other functions then concern that case.
  void lay_out(const Case& problem);
  [[nodiscard]] const Case& problem() const { return problem_; }
  [[nodiscard]] const ArenaLayout& layout() const { return *layout_; }

  /// The layout that a case would get.
  [[nodiscard]] ArenaLayout layout_of(const Case& problem) const;
  /// The case whose strides it would be stored with.
  [[nodiscard]] Case stored_form(const Case& problem) const;

  /// For the cases that are laid out from now on.
  void set_paging(const std::optional<Paging>& paging) { paging_ = paging; }
  [[nodiscard]] const std::optional<Paging>& paging() const { return paging_; }
  /// Where the case's PagePlan lies in the file, if it was laid out with paging.
  [[nodiscard]] std::optional<int64_t> page_plan_offset() const { return page_plan_offset_; }
  /// Likewise for the cases from now on, unless there is paging.
  void set_shifts(const ByRole<int64_t>& shifts) { shifts_ = shifts; }
  [[nodiscard]] const ByRole<int64_t>& shifts() const { return shifts_; }
  /// Makes the file at least so long. Views that were taken before may no longer hold.
  void grow_to(int64_t size);
  /// The whole file.
  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.bytes(); }

  /// Writes the operands, and poison everywhere else: in the guards, in stride gaps, and in an output with no values.
  void load(const Operands& operands);

  /// An output, and any change elsewhere.
  using Collected = std::pair<Values, std::optional<MemoryFault>>;
  /// Call it once after a run.
  Collected collect();

  /// As `load`, into frames behind the arena: one for each call, or one for all that are given the same object.
  Series load_series(std::span<const Operands* const> inputs);
  /// As `collect`, once for each call up to the latest.
  Collected collect(const Series& series, int64_t call);

  // What the worker has logged since the case was laid out, even if it has died since.

  [[nodiscard]] std::optional<StrayAccess> stray_access() const;
  /// The same, unless it is a near read.
  [[nodiscard]] std::optional<MemoryFault> page_fault() const;
  /// Whether the kernel wanted memory for the gaps of a sparse case.
  [[nodiscard]] bool wanted_gaps() const { return page_log().wanted_gaps != 0; }

  /// Whether an output element of this type may hold that if the kernel left it alone. No NaN equals its poison.
  static bool is_output_poison(DType dtype, Scalar value);
  static bool holds_output_poison(DType dtype, const std::byte* element);

  // For filling and checking a large case piece by piece, in place of load and collect.

  /// Repeated, a signalling NaN of the tensor's type: reading it spoils the result, and arithmetic on it changes it, so
  /// a stray `y += ...` shows. Each tensor has another, so that copying one's guard into another's is a change too.
  static uint16_t guard_word(const Case& problem, Role role);
  /// Repeated, a quiet NaN in every float type.
  static constexpr uint16_t output_poison_word = 0x7FFD;

  [[nodiscard]] TensorView view(Role role) const { return view(role, mapping_.bytes().data()); }
  /// A change at this address, in the guards of the role's tensor.
  [[nodiscard]] MemoryFault stray_write(Role role, const std::byte* address) const;

 private:
  [[nodiscard]] TensorView view(Role role, std::byte* base) const;
  // Each of these pointers is to the arena, or to a copy of it.
  void write_frame(std::byte* base, const Operands& operands) const;
  void copy_writable_tensors(std::byte* from, std::byte* to) const;
  [[nodiscard]] std::optional<MemoryFault> first_change(std::byte* before, std::byte* after) const;

  void write_page_plan();
  [[nodiscard]] PageLog page_log() const;
  [[nodiscard]] std::optional<EdgeRead> edge_read() const;
  /// How many bytes lie between the access and its tensor or workspace; 0 in a gap.
  [[nodiscard]] int64_t bytes_outside(const PageFault& fault) const;
  [[nodiscard]] std::string access_text(std::string_view access, const PageFault& fault) const;

  FileDescriptor file_;
  Mapping mapping_;
  Case problem_;
  /// The same, with the strides that it has in the file.
  Case stored_;
  std::optional<Paging> paging_;
  std::optional<int64_t> page_plan_offset_;
  /// How much of the file may have memory behind it.
  int64_t backed_bytes_ = 0;
  ByRole<int64_t> shifts_{};
  std::optional<ArenaLayout> layout_;
  std::vector<std::byte> before_;
};

}  // namespace kerncheck
