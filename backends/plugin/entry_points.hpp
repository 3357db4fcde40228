#pragma once

#include <kerncheck/plugin.h>

#include "backends/plugin/implementation.hpp"

namespace kerncheck::plugin {

/// The five calls of the C header, served by what `make` gives on first use. One for each shared library.
const kerncheck_backend* entry_points(std::unique_ptr<Implementation> (*make)());

template <class Backend>
const kerncheck_backend* entry_points() {
  return entry_points([]() -> std::unique_ptr<Implementation> { return std::make_unique<Backend>(); });
}

}  // namespace kerncheck::plugin
