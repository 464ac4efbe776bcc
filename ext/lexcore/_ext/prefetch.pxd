"""A hint to the processor that some memory will soon be read. MSVC goes without."""

cdef extern from *:
    """
    #ifdef __GNUC__
    #define LEXCORE_PREFETCH(address) __builtin_prefetch(address)
    #else
    #define LEXCORE_PREFETCH(address) ((void)(address))
    #endif
    """
    void prefetch "LEXCORE_PREFETCH"(const void* address) noexcept nogil
