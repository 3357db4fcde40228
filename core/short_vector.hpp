#pragma once

// It copies its unused room along with the items, which GCC reports.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <absl/container/inlined_vector.h>
#pragma GCC diagnostic pop

#include <algorithm>

namespace kerncheck {

/// A vector that allocates only for more than `Usual` items. A run makes tens of millions of shapes and other such
/// lists, and allocating them would take a fifth of its time.
template <class T, size_t Usual>
using ShortVector = absl::InlinedVector<T, Usual>;

template <class T, size_t Usual, class Predicate>
void erase_if(ShortVector<T, Usual>& items, Predicate is_unwanted) {
  items.erase(std::remove_if(items.begin(), items.end(), is_unwanted), items.end());
}

template <class T, size_t Usual>
void erase(ShortVector<T, Usual>& items, std::type_identity_t<T> unwanted) {
  items.erase(std::remove(items.begin(), items.end(), unwanted), items.end());
}

}  // namespace kerncheck
