FROM python:3.12-slim

WORKDIR /source
RUN pip install --no-cache-dir uv
COPY requirements.lock .
RUN uv pip install --system --no-cache --compile-bytecode --requirement requirements.lock
COPY . .
RUN uv pip install --system --no-cache --compile-bytecode --no-deps .

RUN useradd --system --create-home appraisal && install --directory --owner appraisal /data
USER appraisal
WORKDIR /data
ENV APPRAISAL_DATA_DIR=/data APPRAISAL_LISTEN=0.0.0.0
EXPOSE 8000
CMD ["appraisal", "serve"]
