"""The exact conda-forge builds that the sandbox runs.

None of the packages that they declare as dependencies is installed. Their programs need only the system's C library,
and Java, which opens no window here, also its C++ library and zlib.
"""

from dataclasses import dataclass

CHANNEL = "conda-forge"


@dataclass(frozen=True)
class Package:
    """One archive, and the files that are taken from its `bin` folder.

    Programs that cannot run alone have a `home`: the folder in the archive that holds their `bin`, and is kept whole.
    """

    name: str
    version: str
    build: str
    sha256: str
    size: int
    programs: tuple[str, ...]
    suffix: str = ".conda"
    home: str | None = None

    @property
    def file_name(self) -> str:
        return f"{self.name}-{self.version}-{self.build}{self.suffix}"


# Packages whose programs must share a folder: Pulumi looks for its language host beside itself.
Bundle = tuple[Package, ...]

BUNDLES: dict[str, tuple[Bundle, ...]] = {
    "linux-64": (
        (
            Package(
                name="etcd",
                version="3.4.16",
                build="ha8f183a_0",
                sha256="0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
                size=23_939_076,
                programs=("etcd",),
                suffix=".tar.bz2",
            ),
        ),
        (
            Package(
                name="kubernetes-server",
                version="1.34.3",
                build="h6950dcc_0",
                sha256="631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
                size=62_080_794,
                programs=("kube-apiserver", "kube-controller-manager"),
            ),
        ),
        (
            Package(
                name="kubernetes-client",
                version="1.34.3",
                build="h6950dcc_0",
                sha256="1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
                size=26_335_888,
                programs=("kubectl",),
            ),
        ),
        (
            Package(
                name="pulumi-core",
                version="3.125.0",
                build="ha8f183a_0",
                sha256="37482b5b8b6b31e5f822fde7d46cad144c4f26160a06777fc77d4441c2cd433c",
                size=38_073_606,
                programs=("pulumi",),
            ),
            Package(
                name="pulumi-sdk-python",
                version="3.125.0",
                build="ha8f183a_0",
                sha256="7eb2ddff2c79a037aaa7d361311f50c5bb29c3e8bd1b2931f3aa8cf0fe72b552",
                size=23_347_458,
                programs=(
                    "pulumi-analyzer-policy-python",
                    "pulumi-language-python",
                    "pulumi-language-python-exec",
                    "pulumi-resource-pulumi-python",
                ),
            ),
        ),
        (
            Package(
                name="go-sops",
                version="3.13.1",
                build="hfc2019e_1",
                sha256="598feb84ead805c0e51c23eda80f109448a697752a54e98972ed2d0200d3e2a9",
                size=29_815_936,
                programs=("sops",),
            ),
        ),
        (
            Package(
                name="age",
                version="1.3.1",
                build="hfc2019e_1",
                sha256="08a4c0253f8a5059fb501092eaf370378d881a885134876d7324774fa5cfbbec",
                size=5_823_491,
                programs=("age", "age-keygen"),
            ),
        ),
        (
            Package(
                name="actionlint",
                version="1.7.12",
                build="h8bc977c_0",
                sha256="1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209",
                size=2_131_192,
                programs=("actionlint",),
            ),
        ),
        (
            Package(
                name="gitea",
                version="1.25.5",
                build="h6950dcc_0",
                sha256="cc3c56f4561c7ca362adb860708c3b686ff3ecaa31d70242cd59a77dd6c820ec",
                size=36_689_689,
                programs=("gitea",),
            ),
        ),
        (
            Package(
                name="openjdk",
                version="17.0.18",
                build="ha668962_0",
                sha256="0462c2a4ada21b2428410d8a27cb125b0bbeb29cccc07e69f66ba41587f88ee9",
                size=174_029_080,
                programs=("java",),
                home="lib/jvm",
            ),
        ),
        (
            Package(
                name="maven",
                version="3.9.16",
                build="ha770c72_0",
                sha256="47251ad1bf1dd44ecc72f088ef12423af355eea717f92236708608b5809b3c61",
                size=8_980_240,
                programs=("mvn",),
                home="opt/maven",
            ),
        ),
    ),
}
