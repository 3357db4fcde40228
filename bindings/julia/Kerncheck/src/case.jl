# A canonical case in Julia's order: whatever has an entry for each axis is reversed, like the arrays.

reversed(values::Vector{Any}) = Int[value for value in Iterators.reverse(values)]
reversed_tuple(values::Vector{Any}) = Tuple(reversed(values))

function julia_value(key::String, @nospecialize(value), op::Object, rank::Int)
    key in op["scalars"]::Vector{Any} && return value isa Vector ? ComplexF64(value[1], value[2]) : Float64(value)
    value isa Vector{Any} || return value
    # The last axis of the list, which an FFT halves, comes first, where AbstractFFTs wants it.
    key == "axes" && return rank .- reversed(value)
    all(item -> item isa Int, value) && return reversed_tuple(value)
    all(item -> item isa Vector, value) || return value
    return Tuple(Tuple{Int,Int}[(low, high) for (low, high) in reverse(value)])
end

"A named tuple, so that a kernel that reads it is type-stable. Its type changes only with the op, rank and scalars."
function julia_case(request::Object, op::Object)
    case = request["case"]::Object
    rank = length(request["tensors"][request["output"]]["shape"])::Int
    names = Symbol[:op, :algorithm, :dtype, :canonical]
    fields = Any[case["op"], request["algorithm"], Dict{String,String}(case["dtype"]::Object), case]
    for key in op["keys"]::Vector{Any}
        haskey(case, key) || continue
        push!(names, Symbol(key))
        push!(fields, julia_value(key, case[key], op, rank))
    end
    return NamedTuple{Tuple(names)}(Tuple(fields))
end
