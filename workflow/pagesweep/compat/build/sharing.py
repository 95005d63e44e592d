from pagesweep.build.sharing import compilations

_compilations = compilations
