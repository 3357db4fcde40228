#include <algorithm>

#include "backends/worker/arena.hpp"
#include "hunt/export/julia_calls.hpp"
#include "hunt/export/npy.hpp"
#include "hunt/export/writers.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

std::string_view julia_type(DType dtype) {
  constexpr auto names = name_list("Float16", "BFloat16", "Float32", "Float64", "ComplexF16", "ComplexF32",
                                   "ComplexF64", "Int8", "UInt8", "Int32");
  return names[static_cast<size_t>(dtype)];
}

constexpr std::string_view julia_conversions = R"jl(wide(T) = T <: Complex ? ComplexF64 : Float64
load(value) = wide(typeof(value))(value)
stored(T::Type{<:Complex}, value) = T(value)
stored(T::Type{<:AbstractFloat}, value) = T(real(value))
stored(T::Type{<:Integer}, value) = round(T, clamp(real(value), typemin(T), typemax(T))))jl";

constexpr std::string_view julia_bfloat16 = R"jl(
struct BFloat16
    bits::UInt16
end
load(value::BFloat16) = Float64(reinterpret(Float32, UInt32(value.bits) << 16))
function stored(::Type{BFloat16}, value)
    bits = reinterpret(UInt32, Float32(real(value)))
    return BFloat16((bits + 0x7fff + (bits >> 16 & 1)) >> 16)
end)jl";

constexpr std::string_view julia_strided = R"jl(
struct Strided{T,N} <: AbstractArray{T,N}
    first::Ptr{T}
    size::NTuple{N,Int}
    strides::NTuple{N,Int}
end
Base.size(a::Strided) = a.size
Base.strides(a::Strided) = a.strides
Base.unsafe_convert(::Type{Ptr{T}}, a::Strided{T}) where {T} = a.first
address(a::Strided{T}, index) where {T} = a.first + sizeof(T) * sum((index .- 1) .* a.strides)
Base.getindex(a::Strided{T,N}, index::Vararg{Int,N}) where {T,N} = unsafe_load(address(a, index))
Base.setindex!(a::Strided{T,N}, v, index::Vararg{Int,N}) where {T,N} = unsafe_store!(address(a, index), v))jl";

constexpr std::string_view julia_npy_reader = R"jl(
read_npy(name, T, dims) = open(joinpath(@__DIR__, name)) do file
    skip(file, read(skip(file, 8), UInt16))
    read!(file, Array{T}(undef, dims))
end)jl";

class JuliaWriter {
 public:
  JuliaWriter(const Reproducer& reproducer, const ExportOrder& order)
      : reproducer_(reproducer),
        order_(order),
        own_kernel_(own_kernel_reason(reproducer, order, julia_objection)),
        places_(own_kernel_ || reproducer.needs_placement() ||
                std::ranges::any_of(reproducer.calls(), [](const KernelCall* c) { return is_in_place(c->problem); })),
        script_(order, "#", julia_number) {}

  Export write() {
    script_.heading(reproducer_, "julia " + order_.name);
    script_.comment("Julia's axes are in the opposite order: the last is the batch.");
    write_definitions();
    for (const KernelCall& call : reproducer_.earlier_calls) {
      script_.add("\nlet  # An earlier call, which the fault needs.");
      script_.depth = 4;
      write_tensors(call);
      script_.add(call_text(call.problem));
      script_.depth = 0;
      script_.add("end");
    }
    script_.add("");
    if (reproducer_.finding.kind == FindingKind::nondeterministic) script_.add("outputs = Set()");
    if (reproducer_.tries > 1) {
      script_.line("for attempt in 1:{}", reproducer_.tries);
      script_.depth = 4;
    }
    write_tensors(reproducer_.call);
    write_last_call();
    write_comparison();
    script_.depth = 0;
    script_.line("{}println(\"right\")", reproducer_.tries > 1 ? "end\n" : "");
    return {script_.finish(), own_kernel_};
  }

 private:
  void write_definitions() {
    const std::set<Op> ops = ops_in(reproducer_);
    if (own_kernel_) {
      for (const Op op : ops) {
        script_.add("");
        if (!own_kernel_->empty()) script_.comment(*own_kernel_ + ".");
        script_.add(julia_kernel(op));
      }
      script_.line("\n{}", julia_conversions);
    } else {
      if (is_conv(*ops.begin())) script_.add("\nusing NNlib");
      if (!is_conv(*ops.rbegin())) script_.add("\nusing FFTW");
    }
    if (dtypes_in(reproducer_).contains(DType::bf16)) script_.add(julia_bfloat16);
    const auto has_strides = [](const KernelCall* call) {
      return !std::ranges::all_of(roles_of(call->problem),
                                  [&](Role role) { return is_julia_array(call->problem, role); });
    };
    if (std::ranges::any_of(reproducer_.calls(), has_strides)) script_.add(julia_strided);
    if (has_data_files(reproducer_)) script_.add(julia_npy_reader);
    if (reproducer_.finding.kind == FindingKind::timeout)
      script_.line("\n@ccall alarm({}::Cuint)::Cuint  # A hang ends by this signal.", seconds_until_hung);
    if (!places_) return;
    script_.add(
        "\n# The tensors lie in here as they did when the fault was seen: from a 256-byte boundary on, amid NaN.");
    const int64_t words = memory_bytes(reproducer_) / 2;
    script_.line("const buffer = zeros(UInt16, {} + 128)", words);
    script_.add("const start = pointer(buffer) + -UInt(pointer(buffer)) % 256");
    script_.line("const memory = unsafe_wrap(Array, start, {})", words);
  }

  std::string array_text(std::string_view name, const Values& values, const Dims& shape, DType dtype) {
    const Script::Data data = script_.data(name, values, shape, dtype);
    const std::string_view type = julia_type(npy_dtype(dtype));
    std::string text = fmt::format("{}[{}]", type, data.list);
    if (shape.size() > 1) text = fmt::format("reshape({}, {})", text, julia_axes(shape));
    if (!data.file.empty()) text = fmt::format("read_npy(\"{}\", {}, {})", data.file, type, julia_axes(shape));
    return npy_dtype(dtype) == dtype ? text : fmt::format("stored.({}, {})", julia_type(dtype), text);
  }

  void write_tensors(const KernelCall& call) {
    const Case& problem = call.problem;
    const ArenaLayout layout(problem);
    if (places_) script_.line("memory .= {:#x}", Arena::guard_word(problem, output_role(problem.op)));
    for (const Role role : roles_of(problem)) {
      const bool has_values = role != output_role(problem.op) || reads_old_output(problem);
      const Dims shape = shape_of(problem, role);
      const DType dtype = dtype_of(problem, role);
      const std::string values = has_values
                                     ? array_text(data_name(reproducer_, call, role), call.inputs[role], shape, dtype)
                                     : fmt::format("fill({}(NaN), {})", julia_type(dtype), julia_axes(shape));
      if (!places_) {
        script_.line("{} = {}", name_of(role), values);
        continue;
      }
      const ArenaLayout::Zone& zone = layout.zones[role];
      if (role == output_role(problem.op) && reproducer_.is_about_memory() && !is_in_place(problem)) {
        script_.line("memory[{}:{}] .= {:#x}  # Another NaN, so that a copy of the others' shows.", zone.begin / 2 + 1,
                     zone.end / 2, Arena::output_poison_word);
      }
      const std::string place =
          fmt::format("Ptr{{{}}}(start + {}), {}", julia_type(dtype), zone.first_element, julia_axes(shape));
      if (is_julia_array(problem, role)) {
        script_.line("{} = unsafe_wrap(Array, {})", name_of(role), place);
      } else {
        script_.line("{} = Strided({}, {})", name_of(role), place, julia_axes(strides_of(problem, role)));
      }
      if (has_values) script_.line("{} .= {}", name_of(role), values);
    }
  }

  [[nodiscard]] std::string call_text(const Case& problem) const {
    return own_kernel_ ? julia_kernel_call(problem) : julia_package_call(problem, reproducer_.finding.trial.algorithm);
  }

  void write_last_call() {
    const Case& problem = reproducer_.call.problem;
    const bool watches = own_kernel_ || reproducer_.is_about_memory();
    const std::vector<Role> written = watches ? written_roles(problem) : std::vector<Role>{};
    if (watches) script_.add("memory_before = copy(memory)");
    for (const Role role : written) script_.line("{0}_before = collect({0})", name_of(role));
    script_.line("\n{}\n", call_text(problem));
    script_.line("got = {}({})", own_kernel_ ? "load." : "copy", name_of(output_role(problem.op)));
    for (const Role role : written) script_.line("{0} .= {0}_before", name_of(role));
    if (watches)
      script_.add("memory == memory_before || error(\"WRONG: an input, or memory outside the output, was changed\")");
  }

  void write_comparison() {
    const Case& problem = reproducer_.call.problem;
    const Expectation& expected = reproducer_.expectation;
    const Dims shape = shape_of(problem, output_role(problem.op));
    script_.line("want = {}", array_text("want", expected.want, shape, wanted_dtype(problem)));
    const Values allowed(expected.allowed.begin(), expected.allowed.end());
    script_.line("allowed = {}", expected.is_uniform() ? julia_number(allowed.empty() ? 0.0 : allowed[0])
                                                       : array_text("allowed", allowed, shape, DType::f64));
    script_.add("wrong = .!(abs.(got .- want) .<= allowed)");
    constexpr std::array<std::string_view, 4> non_finite_rules{
        "", "wrong .&= isfinite.(want) .| isfinite.(got)  # Any NaN or infinity will do for another.",
        "wrong .&= isfinite.(got)  # This algorithm may spread a NaN or infinity.",
        "# A NaN may spread over its own transform, but must not vanish.\n"
        "wrong = wrong .& isfinite.(allowed) .| .!isfinite.(want) .& all(isfinite, got)"};
    if (expected.non_finite != NonFiniteRule::nowhere)
      script_.add(non_finite_rules[static_cast<size_t>(expected.non_finite)]);
    script_.add("any(wrong) && error(\"WRONG at $(findfirst(wrong)): want $(want[wrong][1]), got $(got[wrong][1])\")");
    if (expected.allowed_rms) {
      const std::string error = expected.granted_least == 0
                                    ? "got .- want"
                                    : fmt::format("max.(0, abs.(got .- want) .- {} .* abs.(want) .- {})",
                                                  expected.granted_share, expected.granted_least);
      script_.line("rms = sqrt(sum(abs2, {}) / length(want))\nrms <= {} || error(\"WRONG: the rms error is $rms\")",
                   error, *expected.allowed_rms);
    }
    if (reproducer_.finding.kind == FindingKind::nondeterministic)
      script_.add("length(push!(outputs, got)) == 1 || error(\"WRONG: two runs on the same inputs differ\")");
  }

  const Reproducer& reproducer_;
  const ExportOrder& order_;
  std::optional<std::string> own_kernel_;
  bool places_;
  Script script_;
};

}  // namespace

Export julia_script(const Reproducer& reproducer, const ExportOrder& order) {
  return JuliaWriter(reproducer, order).write();
}

}  // namespace kerncheck
