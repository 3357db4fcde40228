# The standard library has no JSON. The harness sends only valid text, so the reader checks little.

const Object = Dict{String,Any}

parse_json(text::String) = read_value(IOBuffer(text))

function next_token(io::IOBuffer)
    skipchars(letter -> isspace(letter) || letter in (',', ':'), io)
    return peek(io, Char)
end

function read_value(io::IOBuffer)
    token = next_token(io)
    token == '"' && return read_string(io)
    token in ('{', '[') || return read_literal(io)
    skip(io, 1)
    items = Any[]
    while !(next_token(io) in ('}', ']'))
        push!(items, read_value(io))
    end
    skip(io, 1)
    return token == '[' ? items : Object(items[i]::String => items[i+1] for i in 1:2:length(items))
end

function read_string(io::IOBuffer)
    skip(io, 1)
    text = IOBuffer()
    while (letter = read(io, Char)) != '"'
        if letter == '\\'
            letter = read(io, Char)
            control = findfirst(==(letter), "bfnrt")
            if letter == 'u'
                letter = Char(parse(UInt16, String(read(io, 4)); base=16))
            elseif control !== nothing
                letter = "\b\f\n\r\t"[control]
            end
        end
        write(text, letter)
    end
    return String(take!(text))
end

function read_literal(io::IOBuffer)
    start = position(io)
    skipchars(letter -> isletter(letter) || isdigit(letter) || letter in ('+', '-', '.'), io)
    count = position(io) - start
    word = String(read(seek(io, start), count))
    word == "null" && return nothing
    word in ("true", "false") && return word == "true"
    return @something tryparse(Int, word) parse(Float64, word)
end

function json_text(@nospecialize(value))::String
    value isa Union{AbstractString,Symbol,VersionNumber} && return string('"', join(escaped.(collect(string(value)))), '"')
    value isa Union{Bool,Signed} && return string(value)
    value isa Real && isfinite(value) && return string(Float64(value))
    is_object = value isa Union{AbstractDict,NamedTuple}
    is_object || value isa Union{AbstractVector,Tuple} ||
        throw(UsageError("the backend's answer holds $(repr(value)), which has no form in JSON"))
    items = String[]
    for item in (is_object ? to_object(value) : value)
        push!(items, is_object ? string(json_text(item.first), ':', json_text(item.second)) : json_text(item))
    end
    return string(is_object ? '{' : '[', join(items, ','), is_object ? '}' : ']')
end

function escaped(letter::Char)::String
    isvalid(letter) || return "\ufffd"
    return letter in ('"', '\\') || letter < ' ' ? "\\u" * string(UInt16(letter); base=16, pad=4) : string(letter)
end

function to_object(@nospecialize(value))
    object = Object()
    for key in (value isa NamedTuple ? fieldnames(typeof(value)) : keys(value))
        object[string(key)] = value isa NamedTuple ? getfield(value, key) : value[key]
    end
    return object
end
