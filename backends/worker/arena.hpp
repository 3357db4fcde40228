#pragma once

#include "backends/worker/posix.hpp"
#include "core/tensor.hpp"
#include "reports/records/finding.hpp"

namespace kerncheck {

/// Where a case's tensors lie in the arena: each between guard zones, at its offset from a 256-byte boundary.
struct ArenaLayout {
  /// Each of `shifts`, a multiple of 256, lengthens the guard before a tensor.
  explicit ArenaLayout(const Case& problem, const ByRole<int64_t>& shifts = {});

  /// In bytes from the start of the arena. A zone is a tensor with its guards; x and y share one when in place.
  struct Zone {
    int64_t begin = 0;
    int64_t first_element = 0;
    int64_t end = 0;
  };
  ByRole<Zone> zones;
  int64_t size = 0;
};

/// A change to memory that the kernel had no right to write.
struct MemoryFault {
  FindingKind kind;
  std::string message;
};

/// The memory that the harness shares with a worker.
class Arena {
 public:
  Arena();

  [[nodiscard]] int descriptor() const { return file_.get(); }

  /// Makes room for a case. The other functions then concern that case.
  void lay_out(const Case& problem);
  [[nodiscard]] const ArenaLayout& layout() const { return *layout_; }

  /// For the cases that are laid out from now on.
  void set_shifts(const ByRole<int64_t>& shifts) { shifts_ = shifts; }
  [[nodiscard]] const ByRole<int64_t>& shifts() const { return shifts_; }
  /// Makes the file at least so long. Views that were taken before may no longer hold.
  void grow_to(int64_t size);
  /// The whole file.
  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.bytes(); }

  /// Writes the operands, and poison everywhere else: in the guards, in stride gaps, and in an output with no values.
  void load(const Operands& operands);

  /// Reads the output and looks for changes elsewhere. Call it once after a run.
  std::pair<Values, std::optional<MemoryFault>> collect();

  /// What an output element of this type holds if the kernel left it alone.
  static Scalar output_poison(DType dtype);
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
  [[nodiscard]] std::vector<TensorView> writable_views(std::byte* base) const;
  [[nodiscard]] MemoryFault explain_change(int64_t byte);
  /// In memory, from the tensor's first element.
  [[nodiscard]] int64_t element_at(Role role, const std::byte* address) const;

  FileDescriptor file_;
  Mapping mapping_;
  Case problem_;
  ByRole<int64_t> shifts_{};
  std::optional<ArenaLayout> layout_;
  std::vector<std::byte> before_;
};

}  // namespace kerncheck
