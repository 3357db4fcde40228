#pragma once

#include <array>
#include <stdexcept>
#include <string_view>

namespace kerncheck {

/// The compiler spells an enumerator by its name, and any other value as a number.
template <auto Value>
constexpr bool is_enumerator() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  return signature[signature.find_last_of(":) ") + 1] > '9';
}

/// How many enumerators there are, for an enum that numbers them from 0.
template <class Enum, size_t Known = 0>
constexpr size_t enum_size() {
  if constexpr (is_enumerator<static_cast<Enum>(Known)>()) return enum_size<Enum, Known + 1>();
  return Known;
}

/// A row for each enumerator, in their order. A missing row stops the build:
///
///     constexpr EnumTable<Norm, double> exponents{{{Norm::none, 0}, {Norm::by_sqrt_n, 0.5}, {Norm::by_n, 1}}};
template <class Enum, class Row>
class EnumTable {
 public:
  struct Entry {
    Enum key;
    Row row;
  };

  template <size_t Count>
  constexpr explicit EnumTable(const Entry (&entries)[Count]) : entries_(std::to_array(entries)) {
    static_assert(Count == enum_size<Enum>(), "the table needs one row for each enumerator");
    if constexpr (requires { names_of(Enum{}); })
      static_assert(Count == names_of(Enum{}).size(), "names_of needs one name for each enumerator");
    for (size_t i = 0; i < Count; ++i) {
      if (entries[i].key != static_cast<Enum>(i)) throw std::logic_error("the rows must be in the order of the enum");
    }
  }

  constexpr const Row& operator[](Enum key) const { return entries_[static_cast<size_t>(key)].row; }

 private:
  std::array<Entry, enum_size<Enum>()> entries_;
};

}  // namespace kerncheck
