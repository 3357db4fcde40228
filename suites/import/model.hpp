#pragma once

#include "suites/import/workload.hpp"

// Models are read by their own frameworks, in Python, which hands back a list of layers.
namespace kerncheck {

/// Runs bindings/python/import_model.py with these arguments. Throws InputError.
void read_model(const std::string& source, const std::vector<std::string>& arguments, Workload& workload);

/// Reads what that script writes: see bindings/python/kerncheck/_models/layers.py.
void read_layer_list(std::string_view text, const std::string& source, Workload& workload);

}  // namespace kerncheck
