#include "properties/generate/regions.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "core/dispatched.hpp"
#include "core/text.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

constexpr size_t most_classes = 8 * sizeof(ClassMask);

constexpr ClassMask class_bit(size_t index) { return ClassMask{1} << index; }

/// Calls `visit` on the index of each class of the mask, from the first on.
template <class Visit>
void for_each_class(ClassMask mask, Visit visit) {
  for (auto low = static_cast<uint64_t>(mask); low != 0; low &= low - 1) visit(std::countr_zero(low));
  for (auto high = static_cast<uint64_t>(mask >> 64U); high != 0; high &= high - 1) visit(64 + std::countr_zero(high));
}

/// For a < b < c, by the combinatorial number system.
constexpr size_t triple_place(size_t a, size_t b, size_t c) { return c * (c - 1) * (c - 2) / 6 + b * (b - 1) / 2 + a; }

}  // namespace

int64_t classes_in(ClassMask mask) {
  return std::popcount(static_cast<uint64_t>(mask)) + std::popcount(static_cast<uint64_t>(mask >> 64U));
}

std::vector<std::string> thresholds(std::string_view attribute, const Dims& bounds, std::vector<std::string> others) {
  for (const int64_t bound : bounds) others.push_back(std::string(attribute) + " >= " + std::to_string(bound));
  return others;
}

const Classes& Classes::of(Op op) {
  static const std::vector<Classes> by_op = [] {
    std::vector<Classes> tables;
    for (const Op each : all_of_enum<Op>()) tables.emplace_back(strategy_of(each).drawing.classes(each));
    return tables;
  }();
  return by_op[static_cast<size_t>(op)];
}

Classes::Classes(const ClassTable& table) {
  for (const std::vector<std::string>& factor : table) {
    const size_t start = all.size();
    if (start + factor.size() >= most_classes) throw std::logic_error("an op has too many classes for a ClassMask");
    for (const std::string& text : factor) {
      Class& added = all.emplace_back(Class{text, {}, start, ~(class_bit(start + factor.size()) - 1)});
      const auto is_threshold = [](const Class& one) { return one.text.find(">=") != std::string::npos; };
      added.raises_threshold = all.size() > start + 1 && is_threshold(added) && is_threshold(all.end()[-2]);
      for (const std::string_view part : split_trimmed(text, ',')) added.conditions.emplace_back(std::string(part));
    }
  }
}

ClassMask Classes::met_by(const Case& problem) const {
  AttributeValues values(problem);
  const auto holds = [&](const Condition& condition) { return condition.holds(values); };
  ClassMask mask = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    const bool is_past_one_unmet = all[i].raises_threshold && (mask & class_bit(i - 1)) == 0;
    if (!is_past_one_unmet && std::ranges::all_of(all[i].conditions, holds)) mask |= class_bit(i);
  }
  return mask;
}

ClassMask Classes::all_but(const std::vector<std::string>& texts) const {
  ClassMask mask = 0;
  for (size_t i = 0; i < all.size(); ++i) mask |= std::ranges::count(texts, all[i].text) == 0 ? class_bit(i) : 0;
  return mask;
}

// Most triples soon have no region left. So after the triples comes an index, at triple_place(b, c, the number of
// classes): the classes a for which the triple a, b, c has some.
RegionSet::RegionSet(Op op) : classes_(&Classes::of(op)), fourth_(triple_place(0, 0, classes_->all.size() + 1)) {}

template <class Visit>
void RegionSet::for_each_triple(ClassMask classes, Visit visit) const {
  const std::vector<Classes::Class>& all = classes_->all;
  classes &= class_bit(all.size()) - 1;
  for_each_class(classes, [&](size_t c) {
    const ClassMask later = classes & all[c].later;
    if (later == 0) return;
    for_each_class(classes & (class_bit(all[c].factor_start) - 1), [&](size_t b) {
      visit(triple_place(0, b, c), triple_place(b, c, all.size()), classes & (class_bit(all[b].factor_start) - 1),
            later);
    });
  });
}

void RegionSet::add(ClassMask classes) {
  for_each_triple(classes, [&](size_t row, size_t index, ClassMask earlier, ClassMask later) {
    fourth_[index] |= earlier;
    for_each_class(earlier, [&](size_t a) { fourth_[row + a] |= later; });
  });
}

[[gnu::flatten]] bool RegionSet::remove(ClassMask classes) {
  ClassMask removed = 0;
  for_each_triple(classes, [&](size_t row, size_t index, ClassMask earlier, ClassMask later) {
    for_each_class(earlier & fourth_[index], [&](size_t a) {
      removed |= fourth_[row + a] & later;
      fourth_[row + a] &= ~later;
      if (fourth_[row + a] == 0) fourth_[index] &= ~class_bit(a);
    });
  });
  return removed != 0;
}

// The first x86-64 had no instruction that counts bits.
[[gnu::flatten]] KERNCHECK_DISPATCHED int64_t RegionSet::count(ClassMask classes) const {
  int64_t total = 0;
  for_each_triple(classes, [&](size_t row, size_t index, ClassMask earlier, ClassMask later) {
    for_each_class(earlier & fourth_[index], [&](size_t a) { total += classes_in(fourth_[row + a] & later); });
  });
  return total;
}

int64_t RegionSet::size() const { return count(~ClassMask{0}); }

bool RegionSet::contains(const std::array<size_t, 4>& region) const {
  return (fourth_[triple_place(region[0], region[1], region[2])] & class_bit(region[3])) != 0;
}

std::vector<std::string> RegionSet::widest(size_t most) const {
  const std::vector<Classes::Class>& all = classes_->all;
  const auto lies_in_wider = [&](const std::array<size_t, 4>& region) {
    return std::ranges::any_of(all_axes(region.size()), [&](int64_t i) {
      std::array wider = region;
      return all[wider[i]--].raises_threshold && contains(wider);
    });
  };
  std::vector<std::string> texts;
  for (size_t c = 0; c < all.size(); ++c) {
    for (size_t b = 0; b < c; ++b) {
      for (size_t a = 0; a < b; ++a) {
        for (size_t d = c; fourth_[triple_place(a, b, c)] != 0 && d < all.size() && texts.size() < most; ++d) {
          if (contains({a, b, c, d}) && !lies_in_wider({a, b, c, d}))
            texts.push_back(all[a].text + ", " + all[b].text + ", " + all[c].text + ", " + all[d].text);
        }
      }
    }
  }
  return texts;
}

}  // namespace kerncheck
