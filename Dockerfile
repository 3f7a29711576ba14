FROM python:3.15-slim

RUN useradd --uid 10001 --create-home trajecta \
    && install -d -o trajecta -m 700 /data /cache

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt '/source[imaging,production]' && rm -r /source

# Kernels are compiled for the CPU that runs them, so they are cached in a volume and not built in.
ENV TRAJECTA_DATA_DIR=/data NUMBA_CACHE_DIR=/cache PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/trajecta
EXPOSE 8000
ENTRYPOINT ["trajecta"]
CMD ["--help"]
