#pragma once

#include "core/enum_table.hpp"
#include "ops/attribute.hpp"
#include "ops/key.hpp"

namespace kerncheck {

struct OpRow {
  Op op;
  Role output;
  /// What it computes the output from, without the operands that a key adds.
  std::initializer_list<Role> inputs;
  /// Its other names, folded, with spaces between them.
  std::string_view spellings;
  bool is_opt_in = false;
};

/// Something that a finding may need, and that no constraint can say. Setting `cause` to 0 takes it away.
struct Trait {
  std::string_view text;
  bool (*holds)(const Case&);
  Attribute cause;
};

/// All that the rest of kerncheck knows of a family's cases. Most is called through the free functions of ops/.
class Family {
 public:
  /// Beyond those that every case has.
  [[nodiscard]] virtual std::span<const CaseKey> keys() const = 0;
  [[nodiscard]] virtual std::span<const AttributeRow> attributes() const = 0;
  [[nodiscard]] virtual std::span<const Trait> traits() const { return {}; }
  /// A case with every default, and no shapes yet.
  [[nodiscard]] virtual Case blank(Op op) const = 0;
  /// Throws an InputError that names the key and the cause.
  virtual void validate(const Case& problem) const = 0;
  /// The words of case_summary that speak of its keys.
  [[nodiscard]] virtual std::vector<std::string> summary(const Case& problem) const = 0;

  [[nodiscard]] virtual Roles roles(const Case& problem) const = 0;
  // Of x, w, y or the bias. An epilogue's tensors are like one of those.
  [[nodiscard]] virtual Dims shape(const Case& problem, Role role) const = 0;
  [[nodiscard]] virtual Dims default_strides(const Case& problem, Role role) const = 0;
  [[nodiscard]] virtual bool reads_old_output(const Case& /*problem*/) const { return false; }
  [[nodiscard]] virtual bool is_in_place(const Case& /*problem*/) const { return false; }
  [[nodiscard]] virtual Steps pointwise_chain(const Case& /*problem*/) const { return {}; }
  [[nodiscard]] virtual DType bias_dtype(const Case& problem) const { return problem.storage[Role::y].dtype; }

  /// Whether the op decides which tensors are complex, so that domains and edits speak only of precisions.
  [[nodiscard]] virtual bool dtype_is_precision() const { return false; }
  /// A tensor's dtype in a case that names one dtype for all, and the way back. The first may throw InputError.
  [[nodiscard]] virtual DType tensor_dtype(Op /*op*/, Role /*role*/, DType named) const { return named; }
  [[nodiscard]] virtual DType named_dtype(Op /*op*/, DType of_tensor) const { return of_tensor; }

  /// Roughly the multiply-adds that an ordinary kernel needs.
  [[nodiscard]] virtual double operation_count(const Case& problem) const = 0;
  /// Real operations by the field's convention, whatever an algorithm really does.
  [[nodiscard]] virtual double nominal_flops(const Case& problem) const = 0;

  // Edits, beside the attributes' setters. Each returns false if it does not apply. The axes are those that `rank`
  // counts, which are the last of each tensor, as far as it has them.
  virtual bool drop_axis(Case& problem, size_t axis) const = 0;
  virtual bool add_leading_axis(Case& problem) const = 0;
  /// Grows the input until it gives as many outputs as `original` has.
  virtual bool restore_outputs(Case& /*problem*/, const Case& /*original*/) const { return false; }
  /// Follows every edit: clears what the case no longer has, and grows what has become too small.
  virtual bool mend(Case& problem) const = 0;

 protected:
  ~Family() = default;
};

const OpRow& row_of(Op op);
FamilyId family_id(Op op);
const Family& family_of(FamilyId id);
inline const Family& family_of(Op op) { return family_of(family_id(op)); }

/// The keys that every case has and those of a family, or of all families, in the order in which messages list them.
std::vector<std::string_view> key_names(std::optional<FamilyId> family = std::nullopt);
/// Null if no family has it.
const CaseKey* key_named(std::string_view name);

/// What a higher folder needs of one family. The family's own file there defines it, and until then the link fails:
///
///     template <>
///     const Strategy& family_piece<Strategy, FamilyId::fft>() { ... }
template <class Piece, FamilyId Id>
const Piece& family_piece();

template <class Piece>
const Piece& piece_of(FamilyId id) {
  static constexpr auto pieces = []<size_t... Ids>(std::index_sequence<Ids...>) {
    return std::array{&family_piece<Piece, static_cast<FamilyId>(Ids)>...};
  }
  (std::make_index_sequence<enum_size<FamilyId>()>());
  return pieces[static_cast<size_t>(id)]();
}

/// A backend's row for each family. A missing row stops the build:
///
///     constexpr ByFamily<Draw*> draws{{{FamilyId::conv, draw_conv}, {FamilyId::fft, draw_fft}}};
///     draws[problem.op](...);
template <class Row>
struct ByFamily : EnumTable<FamilyId, Row> {
  using EnumTable<FamilyId, Row>::EnumTable;
  using EnumTable<FamilyId, Row>::operator[];
  const Row& operator[](Op op) const { return (*this)[family_id(op)]; }
};

}  // namespace kerncheck
